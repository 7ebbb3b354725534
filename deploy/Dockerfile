# From the project's root: docker build -f deploy/Dockerfile -t pgsluice .

FROM python:3.13-slim-trixie AS base
# Numba reuses compiled code only on the very CPU model that it was made for, unless it is given a name.
ENV PATH=/opt/pgsluice/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/pgsluice-kernels \
    NUMBA_CPU_NAME=generic \
    NUMBA_CPU_FEATURES=""
RUN useradd --uid 10001 --create-home pgsluice \
    && install -d -o pgsluice -g pgsluice "$NUMBA_CACHE_DIR"

FROM base AS build
# PostgreSQL only serves to compile the kernels. Debian drops old versions, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY pyproject.toml README.md ./
COPY migrations migrations
COPY miners miners
COPY server server
RUN python -m venv /opt/pgsluice && pip install --no-cache-dir '.[dask]'
COPY deploy/compile-kernels.sh ./
USER 10001
RUN sh compile-kernels.sh

FROM base
COPY --from=build /opt/pgsluice /opt/pgsluice
# Numba passes over a cache that it can't write to.
COPY --from=build --chown=10001:10001 /var/cache/pgsluice-kernels /var/cache/pgsluice-kernels
USER 10001
WORKDIR /home/pgsluice
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9750/health', timeout=4)"]
ENTRYPOINT ["pgsluice"]
CMD ["serve", "--log-format", "json", "--metrics-port", "9750"]
