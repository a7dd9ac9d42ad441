// Package fidelity holds our scheduler and controllers to the real ones. Its
// tests drain and roll generated clusters both ways, and compare them after
// every step. `make fidelity` runs a hundred, and docs/fidelity.md has the method.
package fidelity
