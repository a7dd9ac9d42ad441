package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster/internal/clients"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
)

// single answers a request about one object.
func (x *exchange) single() (runtime.Object, error) {
	call, err := x.call()
	if err != nil {
		return nil, err
	}
	stored := func() kube.Object {
		if !x.kind.Is(kinds.Namespaced) {
			call.Namespace = ""
		}
		return x.gateway.Session.View().Get(x.kind.Storage().GroupKind(), call.Namespace, x.Name)
	}
	if call.Verb == kube.Create || call.Verb != clients.Get && call.Verb != kube.Delete && stored() == nil {
		x.code = http.StatusCreated
	}
	object, err := x.gateway.Do(x.kind, call)
	switch success := (&metav1.Status{TypeMeta: statusType, Status: metav1.StatusSuccess}); {
	case err != nil:
		return nil, err
	case call.Verb == kube.Create && call.Subresource != "":
		success.Code = http.StatusCreated
		return success, nil
	case call.Verb == kube.Delete && !x.kind.Is(kinds.ReturnsDeleted) && (object.GetDeletionTimestamp() == nil || stored() == nil):
		success.Details = &metav1.StatusDetails{Name: x.Name, Group: x.APIGroup, Kind: x.Resource, UID: object.GetUID()}
		return success, nil
	}
	return x.presented(object), nil
}

func (x *exchange) call() (call clients.Call, err error) {
	call = clients.Call{Verb: kube.Verb(x.Verb), Namespace: x.Namespace, Name: x.Name, Subresource: x.Subresource}
	switch call.Verb {
	case clients.Get:
		return call, nil
	case kube.Delete:
		call.DeleteOptions, err = x.deleteOptions()
		return call, err
	}
	if err := x.options(&call.Options); err != nil {
		return call, err
	}
	if call.Verb == kube.Patch {
		call.Patch, call.PatchType = x.body, types.PatchType(x.mediaType())
	} else if call.Body, err = x.object(); err != nil {
		return call, err
	}
	if problems := metavalidation.ValidatePatchOptions(&call.Options, call.PatchType); len(problems) > 0 {
		return call, apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "PatchOptions"}, "", problems)
	}
	return call, nil
}

func (x *exchange) mediaType() string {
	mediaType, _, _ := strings.Cut(x.request.Header.Get("Content-Type"), ";")
	return mediaType
}

// object decodes the body.
func (x *exchange) object() (_ runtime.Object, err error) {
	text := x.body
	switch x.mediaType() {
	case runtime.ContentTypeProtobuf:
		typed, kind, err := scheme.Codecs.UniversalDeserializer().Decode(text, nil, nil)
		if err != nil {
			return nil, x.kind.Undecodable(err)
		}
		typed.GetObjectKind().SetGroupVersionKind(*kind)
		return typed, nil
	case runtime.ContentTypeYAML:
		text, err = yaml.YAMLToJSON(text)
	}
	loose := &unstructured.Unstructured{}
	if err := cmp.Or(err, json.Unmarshal(text, &loose.Object)); err != nil || loose.Object == nil {
		return nil, x.kind.Undecodable(cmp.Or(err, errors.New("the body is empty")))
	}
	if sent := loose.GetAPIVersion(); x.Subresource == "" && sent != "" && sent != x.kind.GroupVersion().String() {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the API version in the data (%s) does not match the expected API version (%s)", sent, x.kind.GroupVersion()))
	}
	return loose, nil
}

func (x *exchange) deleteOptions() (options metav1.DeleteOptions, err error) {
	switch {
	case len(x.body) == 0:
		return options, x.options(&options)
	case x.mediaType() == runtime.ContentTypeProtobuf:
		_, _, err = scheme.Codecs.UniversalDeserializer().Decode(x.body, nil, &options)
	default:
		err = yaml.Unmarshal(x.body, &options)
	}
	if err != nil {
		return options, apierrors.NewBadRequest(err.Error())
	}
	return options, nil
}
