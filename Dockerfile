FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/billsleuth \
    && /opt/billsleuth/bin/pip install --no-cache-dir -c /source/constraints.txt /source

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 billsleuth \
    && install --directory --owner=billsleuth /data
COPY --from=build /opt/billsleuth /opt/billsleuth
ENV PATH=/opt/billsleuth/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    BILLSLEUTH_HOME=/data \
    BILLSLEUTH_LOG_FORMAT=json
USER 10001
WORKDIR /home/billsleuth
EXPOSE 8000
CMD ["billsleuth", "serve", "--host", "0.0.0.0"]
