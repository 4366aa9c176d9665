# From the repository's root: docker build -f deploy/Dockerfile -t taxostream .
FROM python:3.11.17-slim-bookworm AS build
WORKDIR /source
COPY . .
# constraints.txt pins the versions. The libraries' own tests are a seventh of their size.
# hadolint ignore=DL3013
RUN python -m venv /opt/taxostream \
    && /opt/taxostream/bin/pip install --no-cache-dir --constraint constraints.txt ".[confluent]" \
    && rm -r /opt/taxostream/lib/*/site-packages/gensim/test \
    && find /opt/taxostream -name tests ! -path '*/numpy/*' -prune -exec rm -r {} +

FROM python:3.11.17-slim-bookworm
RUN useradd --uid 10001 --no-create-home --home-dir /tmp taxostream \
    && install -d -o taxostream -g taxostream /var/lib/taxostream /var/lib/password
COPY --from=build /opt/taxostream /opt/taxostream
# Kernels are compiled for the processor that runs them, so they live with the state, not the code.
ENV PATH=/opt/taxostream/bin:$PATH \
    TAXOSTREAM_HOME=/var/lib/taxostream \
    NUMBA_CACHE_DIR=/var/lib/taxostream/kernels
USER 10001
WORKDIR /var/lib/taxostream
CMD ["taxostream", "--help"]
