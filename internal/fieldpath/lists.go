package fieldpath

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// keying is how the entries of a list are told apart.
type keying struct {
	key func(entry reflect.Value) string
	// ordered is set where the order of the entries has a meaning.
	ordered bool
}

var keyings = map[string]keying{
	"containers":          {key: by("name")},
	"initContainers":      {key: by("name")},
	"ephemeralContainers": {key: by("name")},
	"containerStatuses":   {key: by("name")},
	"volumes":             {key: by("name")},
	"sysctls":             {key: by("name")},
	"tags":                {key: by("name")},
	"volumeMounts":        {key: by("mountPath")},
	"conditions":          {key: by("type")},
	"ownerReferences":     {key: by("kind", "name")},
	"tolerations":         {key: by("key", "effect")},
	"taints":              {key: by("key", "effect")},
	"ports":               {key: portKey},
	"env":                 {key: by("name"), ordered: true},
	"versions":            {key: by("name"), ordered: true},
	"webhooks":            {key: by("name"), ordered: true},
}

func by(names ...string) func(reflect.Value) string {
	return func(entry reflect.Value) string {
		var parts []string
		for _, name := range names {
			if part := member(entry, name); part != "" {
				parts = append(parts, part)
			}
		}
		return strings.Join(parts, ":")
	}
}

func portKey(port reflect.Value) string {
	if name := member(port, "name"); name != "" {
		return name
	}
	number := cmp.Or(member(port, "containerPort"), member(port, "port"))
	if number == "" {
		return ""
	}
	return number + "/" + cmp.Or(member(port, "protocol"), "TCP")
}

// keys names each entry. One with no key is named by its place among such
// entries, and a repeated key gets a count.
func (k keying) keys(list reflect.Value) []string {
	keys := make([]string, list.Len())
	seen := map[string]int{}
	for i := range keys {
		key := ""
		if k.key != nil {
			key = k.key(list.Index(i))
		}
		switch earlier := seen[key]; {
		case key == "":
			keys[i] = strconv.Itoa(earlier)
		case earlier > 0:
			keys[i] = key + "#" + strconv.Itoa(earlier+1)
		default:
			keys[i] = key
		}
		seen[key]++
	}
	return keys
}

func (w *walker) lists(a, b reflect.Value) {
	keying := keyings[w.name(0)]
	keysA, keysB := keying.keys(a), keying.keys(b)
	inA, last, reordered := make([]bool, len(keysB)), -1, false
	for i, key := range keysA {
		j := i
		if j >= len(keysB) || keysB[j] != key {
			j = slices.Index(keysB, key)
		}
		var other reflect.Value
		if j >= 0 {
			other, inA[j], reordered, last = b.Index(j), true, reordered || j < last, j
		}
		w.enter(step{name: key, entry: true}, a.Index(i), other)
	}
	for j, key := range keysB {
		if !inA[j] {
			w.enter(step{name: key, entry: true}, reflect.Value{}, b.Index(j))
		}
	}
	if reordered && (keying.ordered || w.summary) {
		w.differs(reflect.ValueOf(keysA), reflect.ValueOf(keysB))
	}
}
