# A runtime for URNNG and none of its code: the checkout is mounted read-only when a run starts.
# BBENCH_DOCKER_BASE replaces the base. Once patched, URNNG needs nothing but torch and numpy.
ARG BASE=pytorch/pytorch:2.7.1-cuda12.8-cudnn9-runtime
FROM ${BASE}
RUN python3 -c "import sys; assert sys.version_info >= (3, 10), 'Python is too old'; import numpy, torch"
