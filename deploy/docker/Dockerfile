# From the project's root: docker build -f deploy/docker/Dockerfile -t localhost/council-mesh:local .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ARG EXTRAS=semantic,slack
WORKDIR /src
COPY . .
# Wheels only: no architecture needs a compiler.
RUN python3 -m venv /opt/council \
    && /opt/council/bin/pip install --quiet --no-cache-dir --disable-pip-version-check \
        --only-binary :all: --constraint constraints.txt ".[${EXTRAS}]" \
    && install -m 644 deploy/docker/healthcheck.py /opt/council/

FROM ${BASE}
LABEL org.opencontainers.image.title="Council Mesh" \
      org.opencontainers.image.licenses="MIT"
RUN groupadd --gid 10001 council \
    && useradd --uid 10001 --gid 10001 --home-dir /data --no-create-home --no-log-init council \
    && install -d -o 10001 -g 10001 -m 700 /data
COPY --from=build /opt/council /opt/council
# All that a node writes, the downloaded model too, goes under /data or /tmp.
ENV PATH=/opt/council/bin:/usr/local/bin:/usr/bin:/bin \
    HOME=/data \
    XDG_CACHE_HOME=/data/cache \
    HF_HOME=/data/cache/huggingface \
    COUNCIL_DATA_DIR=/data \
    COUNCIL_HTTP_ADDR=:3001 \
    COUNCIL_TRANSPORT=http
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 3001 3002
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python3", "-I", "/opt/council/healthcheck.py"]
ENTRYPOINT ["council"]
