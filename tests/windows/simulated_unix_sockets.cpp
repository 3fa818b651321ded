// Each socket is one of TCP on the loopback address. Named memory tells the port of a path, and the
// process of a port.
#include "simulated_unix_sockets.h"

#include <winsock2.h>
// This header needs Winsock's types first.
#include <afunix.h>

#include <filesystem>
#include <fstream>
#include <mutex>
#include <vector>

#include "named_memory.h"
#include "patch.h"

namespace gstgpu::test {
namespace {

constexpr DWORD kGetPeerProcess = _WSAIOR(IOC_VENDOR, 256);

void publish(const std::wstring& name, DWORD value) {
  static std::mutex mutex;
  static std::vector<std::shared_ptr<DWORD>> published;
  const std::scoped_lock lock(mutex);
  *published.emplace_back(create_named<DWORD>(name)) = value;
}

std::filesystem::path file_of(const sockaddr* address) {
  return reinterpret_cast<const char8_t*>(reinterpret_cast<const sockaddr_un*>(address)->sun_path);
}

// The name of an object cannot have backslashes.
std::wstring name_of_path(const sockaddr* address) {
  return L"socket-" + file_of(address).generic_wstring();
}

std::wstring name_of_port(u_short port) {
  return L"port-" + std::to_wstring(port);
}

sockaddr_in loopback(u_short port) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = port};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return address;
}

u_short port_from(decltype(getsockname)* ask, SOCKET socket) {
  sockaddr_in address{};
  int size = sizeof(address);
  ask(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return address.sin_port;
}

u_short take_port(SOCKET socket) {
  const sockaddr_in any = loopback(0);
  if (bind(socket, reinterpret_cast<const sockaddr*>(&any), sizeof(any)) != 0) std::abort();
  const u_short port = port_from(getsockname, socket);
  publish(name_of_port(port), GetCurrentProcessId());
  return port;
}

int fail_with(int error) {
  WSASetLastError(error);
  return SOCKET_ERROR;
}

SOCKET WSAAPI create_socket(int family, int type, int protocol) {
  return socket(family == AF_UNIX ? AF_INET : family, type, protocol);
}

int WSAAPI bind_socket(SOCKET socket, const sockaddr* address, int size) {
  if (address->sa_family != AF_UNIX) return bind(socket, address, size);
  if (std::filesystem::exists(file_of(address))) return fail_with(WSAEADDRINUSE);
  if (!std::ofstream(file_of(address))) return fail_with(WSAEACCES);
  publish(name_of_path(address), take_port(socket));
  return 0;
}

int WSAAPI connect_socket(SOCKET socket, const sockaddr* address, int size) {
  if (address->sa_family != AF_UNIX) return connect(socket, address, size);
  const auto port = open_named<DWORD>(name_of_path(address));
  if (!port || !std::filesystem::exists(file_of(address))) return fail_with(WSAECONNREFUSED);
  take_port(socket);
  const sockaddr_in listener = loopback(*port);
  return connect(socket, reinterpret_cast<const sockaddr*>(&listener), sizeof(listener));
}

int WSAAPI control_socket(SOCKET socket, DWORD code, void* in, DWORD in_size, void* out,
                          DWORD out_size, DWORD* returned, WSAOVERLAPPED* overlapped,
                          LPWSAOVERLAPPED_COMPLETION_ROUTINE done) {
  if (code != kGetPeerProcess)
    return WSAIoctl(socket, code, in, in_size, out, out_size, returned, overlapped, done);
  const auto process = open_named<DWORD>(name_of_port(port_from(getpeername, socket)));
  if (!process) return fail_with(WSAENOTCONN);
  *static_cast<DWORD*>(out) = *process;
  return 0;
}

void replace_in_gio(const char* name, auto* function) {
  const auto real = GetProcAddress(GetModuleHandleA("ws2_32.dll"), name);
  auto* base = reinterpret_cast<char*>(LoadLibraryA("libgio-2.0-0.dll"));
  const auto* headers = reinterpret_cast<IMAGE_NT_HEADERS*>(
      base + reinterpret_cast<IMAGE_DOS_HEADER*>(base)->e_lfanew);
  const auto& imports = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
  auto** entries = reinterpret_cast<void**>(base + imports.VirtualAddress);
  for (size_t index = 0; index < imports.Size / sizeof(void*); ++index) {
    if (entries[index] == reinterpret_cast<void*>(real))
      patch(entries + index, reinterpret_cast<void*>(function));
  }
}

}  // namespace

void simulate_unix_sockets() {
  replace_in_gio("socket", create_socket);
  replace_in_gio("bind", bind_socket);
  replace_in_gio("connect", connect_socket);
  replace_in_gio("WSAIoctl", control_socket);
}

}  // namespace gstgpu::test
