# A worker with no Ruby. From the repository's root:
#
#   docker build -f deploy/Dockerfile -t pararuby-worker:0.2.0 .
#
# For GPUs, add --build-arg BASE=nvidia/cuda:13.0.0-devel-ubuntu24.04
ARG BASE=debian:12-slim

# Kernels are compiled as they arrive, so the compiler stays in the image.
FROM ${BASE} AS tools
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      g++ make cmake pkg-config libprotobuf-dev protobuf-compiler libgrpc++-dev protobuf-compiler-grpc \
      libtbb-dev libssl-dev libcli11-dev libspdlog-dev libhwy-dev prometheus-cpp-dev libopenblas0-pthread \
 && rm -rf /var/lib/apt/lists/*

FROM tools AS build
WORKDIR /source
COPY CMakeLists.txt ./
COPY cmake cmake
COPY ir ir
COPY kernels kernels
COPY lib/pararuby/version.rb lib/pararuby/
COPY proto proto
COPY support support
COPY worker worker
RUN cmake -S . -B build -DPARARUBY_OUTPUT_DIR=/opt/pararuby && cmake --build build --parallel "$(nproc)"

FROM tools
COPY --from=build /opt/pararuby /opt/pararuby
ENV PARARUBY_KEY=/etc/pararuby/cluster.pem PARARUBY_CACHE_DIR=/tmp/pararuby
USER 7117:7117
EXPOSE 7117 9117
ENTRYPOINT ["/opt/pararuby/pararuby-worker"]
CMD ["--listen", "0.0.0.0:7117", "--metrics", "0.0.0.0:9117"]
