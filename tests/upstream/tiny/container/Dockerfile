ARG BASE
FROM ${BASE}
RUN python3 --version
