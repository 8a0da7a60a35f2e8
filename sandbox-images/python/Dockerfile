ARG BASE=debian:bookworm-slim

FROM ${BASE} AS system
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates git libnss-myhostname python-is-python3 python3 python3-pip python3-venv \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* /usr/lib/python3*/EXTERNALLY-MANAGED

# A stage of its own, so that the host's certificates are in no layer of the result.
FROM system AS packages
COPY ca.pem /ca.pem
RUN if [ -s /ca.pem ]; then export PIP_CERT=/ca.pem; fi \
 && pip install --no-cache-dir --upgrade 'pytest==9.2.0' setuptools wheel

FROM system
COPY --from=packages /usr/local /usr/local
RUN python3 -m compileall -q /usr/local/lib /usr/lib/python3.*
LABEL proctor.python='["/usr/bin/python3"]' proctor.resolves-localhost=true
