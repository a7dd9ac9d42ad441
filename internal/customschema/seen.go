package customschema

import (
	"hash/maphash"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"

	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/internal/memo"
	"k8s.io/apimachinery/pkg/runtime"
)

// Every seed writes much the same objects, and upstream's code is slow, so its answers
// are kept. They go by a hash that leaves out what the schema cannot tell apart.
var (
	validity, conformity memo.Table[seenKey, bool]
	hashSeed             = maphash.MakeSeed()
)

type seenKey struct {
	// by is the schema or validator that was asked.
	by   any
	hash uint64
}

// valid reports whether a value passes with no ratcheting.
func (o *outline) valid(validator validation.SchemaValidator, value any) bool {
	return validity.Get(seenKey{validator, o.hash(value)}, func() bool { return len(validation.ValidateCustomResource(nil, value, validator)) == 0 })
}

// Conforms reports whether [Schema.Conform] would change nothing. The content must have JSON's own types.
func (s *Schema) Conforms(content map[string]any) bool {
	return s == nil || conformity.Get(seenKey{s, s.outline.hash(content)}, func() bool {
		conformed := runtime.DeepCopyJSON(content)
		_, err := s.Conform(conformed)
		return err == nil && fieldpath.Equal(conformed, content)
	})
}
