ARG BASE=debian:bookworm-slim

FROM ${BASE}
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates cargo-web gcc libc6-dev libnss-myhostname python3 rustc-web \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
 && mkdir -p /opt/cargo
ENV CARGO_HOME=/opt/cargo
LABEL proctor.python='["/usr/bin/python3"]' proctor.resolves-localhost=true
