ARG BASE=debian:bookworm-slim

FROM ${BASE}
RUN mkdir -p /etc/postgresql-common /usr/share/man/man1 /usr/share/man/man7 \
 && echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.conf \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postgresql-15 \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
ENV PATH=/usr/lib/postgresql/15/bin:/usr/sbin:/usr/bin:/sbin:/bin
COPY start.sh /start.sh
# PostgreSQL's fast shutdown: it ends sessions and writes a checkpoint.
STOPSIGNAL SIGINT
ENTRYPOINT ["/bin/sh", "/start.sh"]
