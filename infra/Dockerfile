# From the repository's root:
#   docker build -f infra/Dockerfile -t wordsight:cuda .
#   docker build -f infra/Dockerfile -t wordsight:cpu --build-arg TORCH=cpu .
#   docker build -f infra/Dockerfile -t wordsight:beam --build-arg TORCH=cpu --target beam-worker .
FROM python:3.14 AS gensim
COPY constraints.txt ./
COPY infra/build_gensim.sh infra/
RUN infra/build_gensim.sh /wheels

# Torch's CUDA wheels carry their own libraries, so all the images share one base.
FROM python:3.14-slim AS installed
# CUDA 13 needs driver 580, and runs on Turing to Blackwell. A V100 or an older driver needs cu126.
ARG TORCH=cu132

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
COPY --from=gensim /wheels wheels
# A torch build chooses its own CUDA libraries. The pinned torch has no cu126 build, so that takes the last one that has.
RUN grep -vE '^(nvidia|cuda)-' constraints.txt > pins.txt \
    && if [ "$TORCH" = cu126 ]; then sed -i -E '/^(torch|triton)==/d' pins.txt; fi \
    && uv pip install --torch-backend "$TORCH" -c pins.txt wheels/gensim-*.whl '.[dask]'

# The worker container for Dataflow and Flink. Beam's launcher runs as root, as it does in Beam's own image.
FROM installed AS beam-worker
COPY --from=apache/beam_python3.14_sdk:2.79.0 /opt/apache/beam /opt/apache/beam
# Google's clients need older versions of a few libraries than constraints.txt has.
RUN uv pip install --torch-backend "$TORCH" . 'apache-beam[gcp]==2.79.0' gcsfs
ENTRYPOINT ["/opt/apache/beam/boot"]

FROM installed
# GKE mounts the node's driver here, and leaves it to the image to look there.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 PATH=$PATH:/usr/local/nvidia/bin
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000
WORKDIR /home/wordsight
# Without this file, Ray asks cloud metadata services where it is running.
RUN echo '{}' > ray_bootstrap_config.yaml
CMD ["wordsight", "--help"]
