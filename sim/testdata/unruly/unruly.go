// Package unruly breaks each rule of determinism once.
package unruly

import "maps"

func Unruly(counts map[string]int) {
	go print()
	for range counts {
	}
	for range maps.Keys(counts) {
	}
	for range counts { // any order
	}
	select {}
}
