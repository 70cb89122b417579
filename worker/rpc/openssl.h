#pragma once

#include <openssl/bio.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <cstddef>
#include <memory>
#include <string>

namespace pararuby::security {

template <auto free_function>
struct Free {
  void operator()(auto* object) const { free_function(object); }
};

// Owns an OpenSSL object.
template <class Object, auto free_function>
using Owned = std::unique_ptr<Object, Free<free_function>>;

using Buffer = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using PrivateKey = Owned<EVP_PKEY, EVP_PKEY_free>;

inline std::string contents(BIO* buffer) {
  char* data = nullptr;
  const long size = BIO_get_mem_data(buffer, &data);
  return {data, static_cast<std::size_t>(size)};
}

inline std::string to_pem(X509* certificate) {
  const Buffer buffer(BIO_new(BIO_s_mem()));
  PEM_write_bio_X509(buffer.get(), certificate);
  return contents(buffer.get());
}

}  // namespace pararuby::security
