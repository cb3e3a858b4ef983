FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN ./dev package

FROM debian:12-slim
COPY --from=build /src/build/syncline_*.deb /tmp/
RUN apt-get update && apt-get install -y /tmp/syncline_*.deb && rm -rf /tmp/*.deb /var/lib/apt/lists/*
USER syncline
WORKDIR /var/lib/syncline
VOLUME /var/lib/syncline
ENTRYPOINT ["syncline"]
