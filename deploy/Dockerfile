# The service image. From source, in the repository's root:
#
#   docker build --file deploy/Dockerfile --tag proctor .
#
# From a folder that holds only a ready-made `proctor` for Debian 12:
#
#   docker build --file deploy/Dockerfile --tag proctor --target ready FOLDER

ARG BASE=debian:bookworm-slim
ARG RUST=rust:1-bookworm

FROM ${BASE} AS runtime
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
 && groupadd --gid 10001 proctor \
 && useradd --uid 10001 --gid 10001 --home-dir /var/lib/proctor --shell /usr/sbin/nologin proctor \
 && install -d -o 10001 -g 10001 -m 700 /var/lib/proctor
ENV PROCTOR_DATA_DIR=/var/lib/proctor PROCTOR_LISTEN=0.0.0.0:7780
USER 10001:10001
EXPOSE 7780
ENTRYPOINT ["proctor"]
CMD ["serve"]

# Docker's older builder runs every stage above its target. So this one comes first, and takes any folder.
FROM runtime AS ready
COPY . /usr/local/bin/

FROM ${RUST} AS build
ARG FEATURES=kubernetes
WORKDIR /source
COPY . .
RUN cargo build --release --locked --features "${FEATURES}"

FROM runtime
COPY --from=build /source/target/release/proctor /usr/local/bin/
