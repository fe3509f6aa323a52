# This file needs BuildKit: docker buildx build --load -t folderd .
#
# The last stage takes all it needs from /out of the stage "build". To use a binary built elsewhere,
# replace that stage with a directory: --build-context build=DIR.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
      go build -trimpath -ldflags "-s -w -X github.com/folderd/folderd/internal/release.stamp=$VERSION" -o /out/folderd ./cmd/folderd \
    && cp /etc/ssl/certs/ca-certificates.crt /out/ \
    && mkdir -p /out/state/data

FROM scratch
COPY --from=build /out/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/folderd /folderd
# A new volume takes its owner from the directory that it covers.
COPY --from=build --chown=65532:65532 /out/state/ /
USER 65532:65532
WORKDIR /data
VOLUME /data
ENV FOLDERD_LISTEN=:8080
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=6s --start-period=30s CMD ["/folderd", "healthcheck"]
ENTRYPOINT ["/folderd"]
CMD ["serve"]
