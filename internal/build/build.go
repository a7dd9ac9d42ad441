// Package build tells which build of upsim is running.
package build

import (
	"runtime/debug"
	"sync"
)

const module = "github.com/upsim/upsim"

// stamped is set by the linker in release builds.
var stamped string

// Version is the release, or else the commit, that was built. It is "devel"
// where the toolchain recorded neither.
var Version = sync.OnceValue(func() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, each := range append(info.Deps, &info.Main) {
			if each.Path == module && each.Version != "" && each.Version != "(devel)" {
				return each.Version
			}
		}
	}
	return "devel"
})
