package customschema

import (
	"hash/maphash"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"

	"github.com/upsim/upsim/internal/memo"
)

type seenKey struct {
	validator validation.SchemaValidator
	hash      uint64
}

var (
	seen     memo.Table[seenKey, bool]
	hashSeed = maphash.MakeSeed()
)

// valid reports whether a value passes with no ratcheting. Every seed writes much
// the same objects, and upstream's validator is slow, so its answers are kept.
func valid(validator validation.SchemaValidator, value any) bool {
	return seen.Get(seenKey{validator, hashOf(value, true)}, func() bool { return len(validation.ValidateCustomResource(nil, value, validator)) == 0 })
}

// hashOf leaves out what differs from seed to seed and no schema tells apart:
// which moment a timestamp is, and an object's UID and resource version.
func hashOf(value any, top bool) (sum uint64) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value { // any order
			if metadata, ok := item.(map[string]any); top && ok && key == "metadata" && value["kind"] != nil {
				item = []any{metadata["name"], metadata["generateName"]}
			}
			sum += maphash.Comparable(hashSeed, [2]uint64{maphash.String(hashSeed, key), hashOf(item, false)})
		}
		return sum + 1
	case []any:
		for _, item := range value {
			sum = maphash.Comparable(hashSeed, [2]uint64{sum, hashOf(item, false)})
		}
		return sum + 2
	case string:
		if len(value) == len("2006-01-02T15:04:05Z") && value[10] == 'T' {
			if _, err := time.Parse(time.RFC3339, value); err == nil {
				return 3
			}
		}
		return maphash.String(hashSeed, value)
	}
	return maphash.Comparable(hashSeed, [1]any{value})
}
