package main

import (
	"math"
	"runtime/debug"
	"syscall"
)

// The first 3 GiB of the heap are advised, in pieces for the same reason as the ballast.
const hugePieces = 3 << 30 / pieceSize

// preferHugePages has the heap grow into huge pages where Linux gives them only
// on request, which Go never makes. A run follows pointers all over its heap, and
// spends up to a fifth of its time on translating addresses otherwise.
//
// The advice stays with a range of addresses, and Go reuses what is freed before
// it maps more. The range is never touched here, so it takes up no memory.
// The collector must be off.
func preferHugePages() {
	// Go would crash if it were refused the range, so ask first, with room to spare.
	trial, err := syscall.Mmap(-1, 0, min(2*hugePieces*pieceSize, math.MaxInt), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil || syscall.Munmap(trial) != nil {
		return
	}
	for range hugePieces {
		// A kernel without huge pages refuses, and nothing is lost.
		_ = syscall.Madvise(make([]byte, pieceSize), syscall.MADV_HUGEPAGE)
	}
	debug.FreeOSMemory()
}
