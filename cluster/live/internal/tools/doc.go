// Package tools has only tests. They put generated pairs of releases through upsim,
// and through the real helm and kubectl on a real API server.
package tools
