// A libdxcore with the adapters that the options name.
#define INITGUID
#include <wsl/winadapter.h>
#include <wsl/wrladapter.h>
// This header needs the Windows types from the headers above.
#include <directx/dxcore_interface.h>
// This header defines GUIDs only for the interfaces that are already declared.
#include <dxguids/dxguids.h>

#include "adapters.h"

namespace simulator::d3d12 {
namespace {

using Microsoft::WRL::Base;
using Microsoft::WRL::Make;

class Adapter final : public Base<IDXCoreAdapter> {
 public:
  Adapter(unsigned index, const std::string& model)
      : index(index), name_("Simulated " + model + " GPU") {}

  HRESULT GetPropertySize(DXCoreAdapterProperty property, size_t* size) override {
    *size = bytes_of(property).size();
    return *size > 0 ? S_OK : DXGI_ERROR_UNSUPPORTED;
  }
  HRESULT GetProperty(DXCoreAdapterProperty property, size_t size, void* data) override {
    const std::string bytes = bytes_of(property);
    if (bytes.empty() || size < bytes.size()) return E_INVALIDARG;
    bytes.copy(static_cast<char*>(data), bytes.size());
    return S_OK;
  }
  bool IsPropertySupported(DXCoreAdapterProperty property) override {
    return !bytes_of(property).empty();
  }
  bool IsValid() override { return true; }
  bool IsAttributeSupported(REFGUID) override { return true; }
  bool IsQueryStateSupported(DXCoreAdapterState) override { return false; }
  bool IsSetStateSupported(DXCoreAdapterState) override { return false; }
  HRESULT QueryState(DXCoreAdapterState, size_t, const void*, size_t, void*) override {
    return E_NOTIMPL;
  }
  HRESULT SetState(DXCoreAdapterState, size_t, const void*, size_t, const void*) override {
    return E_NOTIMPL;
  }
  HRESULT GetFactory(REFIID, void**) override { return E_NOTIMPL; }

  const unsigned index;

 private:
  std::string bytes_of(DXCoreAdapterProperty property) const {
    const LUID luid = luid_of(index);
    if (property == DXCoreAdapterProperty::InstanceLuid)
      return {reinterpret_cast<const char*>(&luid), sizeof(luid)};
    const DXCoreHardwareID ids{vendor_id(), 0, 0, 0};
    if (property == DXCoreAdapterProperty::HardwareID)
      return {reinterpret_cast<const char*>(&ids), sizeof(ids)};
    return property == DXCoreAdapterProperty::DriverDescription ? name_ + '\0' : "";
  }

  const std::string name_;
};

class List final : public Base<IDXCoreAdapterList> {
 public:
  HRESULT GetAdapter(uint32_t index, REFIID wanted, void** out) override {
    if (index >= models_.size()) return E_INVALIDARG;
    return Make<Adapter>(index, models_[index])->QueryInterface(wanted, out);
  }
  uint32_t GetAdapterCount() override { return models_.size(); }
  bool IsStale() override { return false; }
  bool IsAdapterPreferenceSupported(DXCoreAdapterPreference) override { return false; }
  HRESULT Sort(uint32_t, const DXCoreAdapterPreference*) override { return E_NOTIMPL; }
  HRESULT GetFactory(REFIID, void**) override { return E_NOTIMPL; }

 private:
  const std::vector<std::string> models_ = adapter_models();
};

class Factory final : public Base<IDXCoreAdapterFactory> {
 public:
  HRESULT CreateAdapterList(uint32_t count, const GUID* attributes, REFIID wanted,
                            void** out) override {
    if (count != 1 || *attributes != DXCORE_ADAPTER_ATTRIBUTE_D3D12_GRAPHICS) return E_INVALIDARG;
    return Make<List>()->QueryInterface(wanted, out);
  }
  HRESULT GetAdapterByLuid(const LUID&, REFIID, void**) override { return E_NOTIMPL; }
  bool IsNotificationTypeSupported(DXCoreNotificationType) override { return false; }
  HRESULT RegisterEventNotification(IUnknown*, DXCoreNotificationType,
                                    PFN_DXCORE_NOTIFICATION_CALLBACK, void*, uint32_t*) override {
    return E_NOTIMPL;
  }
  HRESULT UnregisterEventNotification(uint32_t) override { return E_NOTIMPL; }
};

}  // namespace
}  // namespace simulator::d3d12

unsigned gst_gpu_simulated_adapter_index(void* adapter) {
  return static_cast<simulator::d3d12::Adapter*>(static_cast<IDXCoreAdapter*>(adapter))->index;
}

extern "C" [[gnu::visibility("default")]] HRESULT DXCoreCreateAdapterFactory(REFIID wanted,
                                                                             void** out) {
  return Microsoft::WRL::Make<simulator::d3d12::Factory>()->QueryInterface(wanted, out);
}
