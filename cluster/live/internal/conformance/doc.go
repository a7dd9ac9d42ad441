// Package conformance has only tests. They hold the memory back end to a real
// API server: a suite of known answers that both must give, generated requests
// that both must answer alike, and the manifests of real releases.
package conformance
