package memory

import (
	"reflect"
	"unsafe"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/memo"
)

// storageLimit is the largest request that etcd takes by default.
const storageLimit = 1536 << 10

func dataSize[V string | []byte](data map[string]V) (size int) {
	for _, value := range data { // any order
		size += len(value)
	}
	return size
}

// dataSize checks the data of a ConfigMap or a Secret.
func (c *checker) dataSize(size int) {
	if size > corev1.MaxSecretSize {
		c.add(field.TooLong(field.NewPath("data"), "", corev1.MaxSecretSize))
	}
}

// checkSize refuses an object that is too large to store.
func checkSize(object kube.Object) error {
	var size int
	if encodable, ok := object.(interface{ Size() int }); ok {
		size = encodable.Size()
	} else {
		size = jsonSize(objects.Content(object))
	}
	if size > storageLimit {
		return bareError("etcdserver: request is too large")
	}
	return nil
}

// jsonSize is the length of content as JSON, but for escapes and the digits of numbers.
func jsonSize(value any) (size int) {
	switch value := value.(type) {
	case string:
		return len(value) + len(`""`)
	case []any:
		for _, item := range value {
			size += jsonSize(item) + len(`,`)
		}
	case map[string]any:
		for key, item := range value { // any order
			if schema, ok := item.(map[string]any); ok && key == objects.SchemaKey {
				size += schemaSizes.Get(reflect.ValueOf(schema).UnsafePointer(), func() int { return jsonSize(schema) })
			} else {
				size += jsonSize(item)
			}
			size += len(key) + len(`"":,`)
		}
	}
	return size + 1
}

// schemaSizes spares each seed a walk through the schemas that all share.
var schemaSizes memo.Table[unsafe.Pointer, int]
