# Build from the root of the repository:
#   docker build -f fuzz/deploy/Dockerfile -t example.com/upsim:1 .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /upsim ./cmd/upsim

FROM scratch
COPY --from=build /upsim /upsim
USER 65532:65532
ENTRYPOINT ["/upsim"]
