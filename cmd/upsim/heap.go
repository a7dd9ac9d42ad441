package main

import (
	"os"
	"runtime/debug"
	"sync"
)

const (
	// Between collections the heap grows by growthPercent of what is live and of the ballast.
	growthPercent = 30
	// The ballast is in pieces, since one that overlaps used memory is cleared, and so touched.
	ballastPieces, pieceSize = 100, 8 << 20
)

// ballast counts as live memory, and takes up none because it is never touched.
var ballast [ballastPieces][]byte

// tuneHeap makes collections rare while the heap is small, and keeps a large one
// from doubling. It leaves all to a user who has set the collector's variables.
var tuneHeap = sync.OnceFunc(func() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	for i := range ballast {
		ballast[i] = make([]byte, pieceSize)
	}
	preferHugePages()
	debug.SetGCPercent(growthPercent)
})
