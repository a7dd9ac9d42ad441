package served

import (
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

var definitionCodecs = sync.OnceValue(func() serializer.CodecFactory {
	scheme := runtime.NewScheme()
	install.Install(scheme)
	return serializer.NewCodecFactory(scheme)
})

// currentDefinition returns a stored CRD as v1. The server stores it as v1beta1,
// which has the schema and subresources that all versions share in another place.
func currentDefinition(stored []byte) ([]byte, error) {
	var definition apiextensions.CustomResourceDefinition
	if err := runtime.DecodeInto(definitionCodecs().UniversalDecoder(), stored, &definition); err != nil {
		return nil, err
	}
	return runtime.Encode(definitionCodecs().LegacyCodec(apiextensionsv1.SchemeGroupVersion), &definition)
}
