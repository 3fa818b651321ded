#include "gst/gpu/share/system.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace gstgpu::share {

#ifdef _WIN32

namespace {

using SystemHandle = Owned<void, CloseHandle>;

struct User {
  explicit User(DWORD process_id) {
    const SystemHandle process(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, process_id));
    if (!process && GetLastError() == ERROR_INVALID_PARAMETER)
      throw Error(Cause::MissingDevice, "The other side has ended.");
    HANDLE raw = nullptr;
    if (!process || !OpenProcessToken(process.get(), TOKEN_QUERY, &raw)) return;
    const SystemHandle token(raw);
    DWORD size = 0;
    if (GetTokenInformation(raw, TokenUser, storage, sizeof(storage), &size))
      sid = storage[0].User.Sid;
  }

  TOKEN_USER storage[2 + SECURITY_MAX_SID_SIZE / sizeof(TOKEN_USER)]{};
  PSID sid = nullptr;
};

}  // namespace

std::shared_ptr<void> try_lock(const std::string& path) {
  const Owned<gunichar2, g_free> wide(g_utf8_to_utf16(path.c_str(), -1, nullptr, nullptr, nullptr));
  HANDLE file = CreateFileW(reinterpret_cast<const wchar_t*>(wide.get()), GENERIC_WRITE, 0, nullptr,
                            OPEN_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, nullptr);
  if (file != INVALID_HANDLE_VALUE) return SystemHandle(file);
  const DWORD error = GetLastError();
  if (error == ERROR_SHARING_VIOLATION) return nullptr;
  throw Error(Cause::Permission,
              "Cannot create " + path + " (Windows error " + std::to_string(error) + ").");
}

bool peer_is_this_user(GSocket* socket) {
  const GioRef<GCredentials> peer(g_socket_get_credentials(socket, nullptr));
  if (!peer) return false;
  const User theirs(
      *static_cast<DWORD*>(g_credentials_get_native(peer.get(), G_CREDENTIALS_TYPE_WIN32_PID)));
  const User ours(GetCurrentProcessId());
  return theirs.sid && ours.sid && EqualSid(theirs.sid, ours.sid);
}

#else

std::shared_ptr<void> try_lock(const std::string& path) {
  while (true) {
    const int file = open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (file < 0) {
      const std::string reason = g_strerror(errno);
      throw Error(Cause::Permission, "Cannot create " + path + ": " + reason + ".");
    }
    const Descriptors owner(g_unix_fd_list_new_from_array(&file, 1));
    if (flock(file, LOCK_EX | LOCK_NB) != 0) return nullptr;
    struct stat status{};
    // Its last owner may have removed it since we opened it.
    if (fstat(file, &status) == 0 && status.st_nlink == 0) continue;
    return {owner.get(), [owner, path](void*) { unlink(path.c_str()); }};
  }
}

bool peer_is_this_user(GSocket* socket) {
  const GioRef<GCredentials> peer(g_socket_get_credentials(socket, nullptr));
  return peer && g_credentials_get_unix_user(peer.get(), nullptr) == geteuid();
}

#endif

}  // namespace gstgpu::share
