# From the project's root: docker build -f deploy/Dockerfile -t pgsluice .

FROM python:3.13-slim-trixie AS base
ENV PATH=/opt/pgsluice/bin:$PATH

FROM base AS build
WORKDIR /source
COPY pyproject.toml hatch_build.py README.md ./
COPY migrations migrations
COPY miners miners
COPY server server
# Code for the plainest processor can be adapted to any other.
RUN python -m venv /opt/pgsluice \
    && NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES="" pip install --no-cache-dir '.[dask]'

FROM base
RUN useradd --uid 10001 --create-home pgsluice
COPY --from=build /opt/pgsluice /opt/pgsluice
USER 10001
WORKDIR /home/pgsluice
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9750/health', timeout=4)"]
ENTRYPOINT ["pgsluice"]
CMD ["serve", "--log-format", "json", "--metrics-port", "9750"]
