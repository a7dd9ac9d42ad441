package main

import (
	"os"
	"runtime/debug"
)

const (
	// The heap grows by growthPercent of what is live, and of the ballast, between collections.
	growthPercent = 40
	// The ballast is in pieces, since one that overlaps used memory is cleared, and so touched.
	ballastPieces, pieceSize = 50, 8 << 20
)

// paceCollector makes collections rare while the heap is small, and keeps a
// large one from doubling. The ballast that it returns counts as live memory,
// and takes up none because it is never touched.
func paceCollector() (ballast [][]byte) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	debug.SetGCPercent(growthPercent)
	for range ballastPieces {
		ballast = append(ballast, make([]byte, pieceSize))
	}
	return ballast
}
