# From the repository's root:
#   docker build -f infra/Dockerfile -t wordsight:cpu .
#   docker build -f infra/Dockerfile -t wordsight:cuda --build-arg TORCH=cu130 .
# Torch's CUDA wheels carry their own libraries, so both images share one base.
FROM python:3.12-slim
ARG TORCH=cpu

# KubeRay's health probes call wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv \
    && useradd --create-home --uid 1000 wordsight

ENV UV_SYSTEM_PYTHON=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
WORKDIR /src
COPY pyproject.toml README.md constraints.txt ./
COPY wordsight wordsight
COPY schemas schemas
COPY transforms transforms
COPY pipelines pipelines
# A torch build chooses its own CUDA libraries.
RUN grep -vE '^(nvidia|cuda)-' constraints.txt > pins.txt \
    && uv pip install --torch-backend "$TORCH" -c pins.txt '.[paper,dask]'

ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000
WORKDIR /home/wordsight
# Without this file, Ray asks cloud metadata services where it is running.
RUN echo '{}' > ray_bootstrap_config.yaml
CMD ["wordsight", "--help"]
