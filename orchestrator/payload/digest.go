package payload

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
)

// imageOf names a release image on a host that cannot exist.
func imageOf(version string, content uint32) string {
	return fmt.Sprintf("upsim.invalid/release:%s-%08x", cmp.Or(strings.ReplaceAll(version, "+", "-"), "plain"), content)
}

func encodeDigest(digest uint64) string {
	return base64.URLEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, digest))
}

// digestOf walks the objects instead of encoding them, so it allocates nothing
// and is the same however the files were formatted.
func digestOf(manifests []*Manifest) (digest uint64) {
	for _, m := range manifests {
		digest = mix(digest, digestValue(m.Object.Object))
	}
	return digest
}

func digestValue(value any) (digest uint64) {
	switch value := value.(type) {
	case string:
		return digestText(value)
	case bool:
		if value {
			return mix('b', 1)
		}
		return mix('b', 0)
	case int64:
		return mix('i', uint64(value))
	case float64:
		return mix('f', math.Float64bits(value))
	case []any:
		for _, item := range value {
			digest = mix(digest, digestValue(item))
		}
		return mix('[', digest)
	case map[string]any:
		for key, item := range value { // any order
			digest += mix(digestText(key), digestValue(item))
		}
		return mix('{', digest)
	}
	return 0
}

// The constants of 64-bit FNV.
const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211

func digestText(text string) uint64 {
	digest := uint64(fnvOffset)
	for i := range len(text) {
		digest = (digest ^ uint64(text[i])) * fnvPrime
	}
	return digest
}

// mix spreads each bit of both values over the result, so that sums of mixed
// values do not cancel.
func mix(a, b uint64) uint64 {
	x := (a^fnvOffset)*fnvPrime + b
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
