FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X main.version=$VERSION -X main.dateBuilt=$(date -u +%F)" \
    -o /out/usr/local/bin/hudi-connect ./cmd/hudi-connect
# Time zones need no files: they are in the binary.
RUN mkdir -p /out/etc/ssl/certs /out/tmp /out/work \
    && cp /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ \
    && cp LICENSE /out/ \
    && echo 'hudi:x:65532:65532::/work:/sbin/nologin' >/out/etc/passwd \
    && echo 'hudi:x:65532:' >/out/etc/group \
    && chmod 1777 /out/tmp \
    && chown 65532:65532 /out/work

FROM scratch
COPY --from=build /out/ /
ENV PATH=/usr/local/bin HOME=/work USER=hudi
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
WORKDIR /work
EXPOSE 4195
ENTRYPOINT ["hudi-connect"]
CMD ["--help"]
