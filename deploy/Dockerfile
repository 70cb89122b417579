# A worker with no Ruby and no system compiler: the one in the prebuilt gem. From the repository's root:
#
#   rake gem:prebuilt
#   docker build -f deploy/Dockerfile -t pararuby-worker:0.2.0 pkg
#
# For GPUs, add --build-arg BASE=nvidia/cuda:13.0.0-runtime-ubuntu24.04
ARG BASE=debian:12-slim
FROM ${BASE}

RUN --mount=target=/gems mkdir /opt/pararuby \
 && tar -xOf /gems/pararuby-0.2.0-x86_64-linux-gnu.gem data.tar.gz \
  | tar -xz -C /opt/pararuby --strip-components=3 --exclude='[0-9].[0-9]' lib/pararuby/native
ENV PARARUBY_KEY=/etc/pararuby/cluster.pem PARARUBY_CACHE_DIR=/tmp/pararuby
USER 7117:7117
EXPOSE 7117 9117
ENTRYPOINT ["/opt/pararuby/pararuby-worker"]
CMD ["--listen", "0.0.0.0:7117", "--metrics", "0.0.0.0:9117"]
