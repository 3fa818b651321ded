// The memory that coding needs, apart from the source frames.
#pragma once

#include <array>
#include <vector>

#include "arena.h"
#include "kernel/job.h"

namespace gstgpu::cudaenc {

PictureLayout picture_layout_of(const Grid& grid);

struct Buffers {
  struct Counts {
    size_t slots;
    size_t anchors;
    size_t b_pictures;
    // The B-pictures that are coded at once, and the frames that the temporal filter adds.
    size_t b_batch;
    size_t filtered_neighbours;
    // Whether entropy coding takes batches of pictures.
    bool shares_entropy;
  };

  // What the temporal filter needs to search one neighbouring frame.
  struct Neighbour {
    Reconstruction picture;
    Scratch scratch;
    PictureState* state;
  };

  void allocate(Arenas& memory, const SequenceParams& seq, const Counts& counts);

  std::vector<InFlightSlot> slots;
  std::vector<Reconstruction> anchors;
  std::vector<Reconstruction> b_pictures;
  Scratch anchor_scratch{};
  std::vector<Scratch> b_scratch;
  std::vector<Neighbour> neighbours;
  // The output of the temporal filter.
  uint8_t* filtered = nullptr;
  RateState* rate_state = nullptr;

  // These are two layouts of the same memory: for any one picture, and for the pictures of a batch.
  EntropyBuffers full_entropy{};
  std::array<EntropyBuffers, Batch::kMaxPictures> shared_entropy{};
  // Takes the place of HostBuffers::words for a picture that is too large for a batch.
  uint32_t* full_words = nullptr;
};

}  // namespace gstgpu::cudaenc
