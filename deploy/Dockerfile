# Two images, `--target edge` and `--target cloud`, built from the repository's root. Neither has torch.
# BASE needs glibc and Python 3.11 or later with venv. It needs no compiler.
ARG BASE=python:3.12-slim

FROM ${BASE} AS base
ENV PATH=/opt/rotorwatch/bin:$PATH PYTHONUNBUFFERED=1 ORT_DISABLE_TELEMETRY=1 \
    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
RUN python3 -m venv /opt/rotorwatch \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/rotorwatch rotorwatch \
    && install -d -o rotorwatch -g rotorwatch /var/lib/rotorwatch
COPY --chown=10001:10001 deploy/probe.py /opt/rotorwatch/probe.py
WORKDIR /var/lib/rotorwatch
ENTRYPOINT ["rotorwatch"]

FROM base AS wheel
COPY . /source
RUN pip wheel --quiet --no-cache-dir --no-deps --wheel-dir /wheel /source

FROM base AS edge
COPY --from=wheel /wheel /wheel
RUN pip install --quiet --no-cache-dir "$(echo /wheel/*.whl)[formats,modbus,opcua]" && rm -r /wheel
USER 10001:10001
VOLUME /var/lib/rotorwatch
HEALTHCHECK --interval=10s --timeout=10s --start-period=120s CMD ["python", "/opt/rotorwatch/probe.py"]
CMD ["edge", "run", "/etc/rotorwatch/edge.yaml"]

FROM base AS cloud
COPY --from=wheel /wheel /wheel
RUN pip install --quiet --no-cache-dir "$(echo /wheel/*.whl)[cloud]" && rm -r /wheel
USER 10001:10001
ENV ROTORWATCH_HOST=0.0.0.0 ROTORWATCH_PORT=8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=120s CMD ["python", "/opt/rotorwatch/probe.py"]
CMD ["serve"]
