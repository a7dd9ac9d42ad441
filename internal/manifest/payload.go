package manifest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// IsPayload reports whether a path is laid out as OpenShift's releases are, or like a part of one.
func IsPayload(path string) bool {
	return slices.ContainsFunc([]string{"0000_*", "release-manifests", "release-metadata"}, func(pattern string) bool {
		found, _ := fs.Glob(os.DirFS(path), pattern) // the patterns are good
		return len(found) > 0
	}) || strings.HasPrefix(filepath.Base(path), "0000_")
}
