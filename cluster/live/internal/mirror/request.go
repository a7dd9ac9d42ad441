package mirror

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live/internal/plane"
)

const (
	// staleVersion is older than any object's.
	staleVersion = "1"
	// standInAddress is sent for a cluster IP outside the server's range.
	standInAddress = "10.96.0.2"
)

var serviceRange = netip.MustParsePrefix(plane.ServiceRange)

// answer is the server's consent to a request.
type answer struct {
	sent, body []byte
	// rehearsed says that the request was a dry run, and the server has stored nothing.
	rehearsed bool
	// from and to enclose the wall time at which the server answered.
	from, to time.Time
}

// rehearses reports whether a request goes as a dry run. Stored for real, a
// Service would hold the server's own random addresses, and a CRD would set off
// the server's controllers.
func rehearses(r *backend.Request) bool {
	return (r.Kind == kube.Services.GroupKind || r.Kind == kube.CRDs) && r.Verb != kube.Delete && !terminating(r.Before)
}

// send translates a request and makes it.
func (m *mirror) send(r *backend.Request) (*answer, error) {
	a := &answer{from: time.Now().Truncate(time.Second)}
	method, address, contentType := route(r)
	if a.rehearsed = rehearses(r); a.rehearsed {
		address += "?dryRun=All"
	}
	for {
		var err error
		if a.sent, err = m.encode(r); err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		a.body, err = m.call(method, address, contentType, a.sent)
		if a.to = time.Now(); !apierrors.IsConflict(err) || !m.refresh(r) {
			return a, err
		}
	}
}

// refresh reports whether the server's own controllers have written to the
// request's object, which is no conflict that the simulation should see.
func (m *mirror) refresh(r *backend.Request) bool {
	if r.Before == nil {
		return false
	}
	var current metav1.PartialObjectMetadata
	body, err := m.call(http.MethodGet, pathOf(r.Served, r.Namespace, r.Name), "", nil)
	if err != nil || json.Unmarshal(body, &current) != nil || r.Verb == kube.Evict {
		return false
	}
	key := kube.KeyOf(r.Before)
	known := m.versions[key]
	m.versions[key] = current.ResourceVersion
	return known != current.ResourceVersion
}

func pathOf(kind *kinds.Kind, namespace, name string) string {
	prefix := "/apis/" + kind.Group
	if kind.Group == "" {
		prefix = "/api"
	}
	if namespace != "" {
		namespace = "namespaces/" + url.PathEscape(namespace)
	}
	return path.Join(prefix, kind.Version, namespace, kind.Resource, url.PathEscape(name))
}

func route(r *backend.Request) (method, address, contentType string) {
	address, contentType = pathOf(r.Served, r.Namespace, r.Name), runtime.ContentTypeJSON
	switch r.Verb {
	case kube.Create:
		return http.MethodPost, pathOf(r.Served, r.Namespace, ""), contentType
	case kube.UpdateStatus:
		return http.MethodPut, address + "/status", contentType
	case kube.Finalize:
		return http.MethodPut, address + "/finalize", contentType
	case kube.Patch:
		return http.MethodPatch, address, string(r.PatchType)
	case kube.PatchStatus:
		return http.MethodPatch, address + "/status", string(r.PatchType)
	case kube.Delete:
		return http.MethodDelete, address, contentType
	case kube.Evict:
		return http.MethodPost, address + "/eviction", contentType
	case kube.Bind:
		return http.MethodPost, address + "/binding", contentType
	default:
		return http.MethodPut, address, contentType
	}
}

// version translates a resource version that a request quotes.
func (m *mirror) version(r *backend.Request, ours string) string {
	switch {
	case ours == "":
		return ""
	case r.Before != nil && ours == r.Before.GetResourceVersion():
		return m.versions[kube.KeyOf(r.Before)]
	}
	return staleVersion
}

func (m *mirror) encode(r *backend.Request) ([]byte, error) {
	options := r.DeleteOptions.DeepCopy()
	if wanted := options.Preconditions; wanted != nil && wanted.ResourceVersion != nil {
		wanted.ResourceVersion = new(m.version(r, *wanted.ResourceVersion))
	}
	name := metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name}
	switch r.Verb {
	case kube.Delete:
		return json.Marshal(options)
	case kube.Evict:
		return json.Marshal(policyv1.Eviction{TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"}, ObjectMeta: name, DeleteOptions: options})
	case kube.Bind:
		return json.Marshal(corev1.Binding{ObjectMeta: name, Target: corev1.ObjectReference{Kind: kube.Nodes.Kind, Name: r.Node}})
	case kube.Patch, kube.PatchStatus:
		return m.encodePatch(r)
	}
	object := objects.Shallow(r.Object)
	object.SetResourceVersion(m.version(r, object.GetResourceVersion()))
	object.SetManagedFields(nil)
	if service, ok := object.(*corev1.Service); ok && foreignAddress(r) != "" {
		service.Spec.ClusterIP, service.Spec.ClusterIPs = standInAddress, nil
	}
	if r.Kind == kube.CRDs {
		dropCABundle(objects.Content(object))
	}
	return json.Marshal(object)
}

// dropCABundle hides a conversion webhook's CA from the server, since a simulated
// one is no certificate. It copies the maps that it changes, but for the outermost.
func dropCABundle(crd map[string]any) {
	if objects.Map(crd, "spec", "conversion", "webhook", "clientConfig")["caBundle"] == nil {
		return
	}
	parent := crd
	for _, key := range []string{"spec", "conversion", "webhook", "clientConfig"} {
		child := maps.Clone(objects.Map(parent, key))
		parent[key], parent = child, child
	}
	delete(parent, "caBundle")
}

// foreignAddress is the new cluster IP that a request asks for, if the server would not give it.
func foreignAddress(r *backend.Request) string {
	service, ok := r.Object.(*corev1.Service)
	if old, _ := r.Before.(*corev1.Service); !ok || old != nil && old.Spec.ClusterIP != "" && r.Verb != kube.Create {
		return ""
	}
	if address, err := netip.ParseAddr(service.Spec.ClusterIP); err != nil || serviceRange.Contains(address) {
		return ""
	}
	return service.Spec.ClusterIP
}

func (m *mirror) encodePatch(r *backend.Request) ([]byte, error) {
	var patch any
	if !bytes.Contains(r.Patch, []byte("resourceVersion")) || json.Unmarshal(r.Patch, &patch) != nil {
		return r.Patch, nil
	}
	translate := func(holder map[string]any, key string) {
		if ours, ok := holder[key].(string); ok {
			holder[key] = m.version(r, ours)
		}
	}
	wrapped := map[string]any{"patch": patch}
	translate(objects.Map(wrapped, "patch", "metadata"), "resourceVersion")
	for _, operation := range objects.Maps(wrapped, "patch") {
		if r.PatchType == types.JSONPatchType && operation["path"] == "/metadata/resourceVersion" {
			translate(operation, "value")
		}
	}
	return json.Marshal(patch)
}

// call makes one request, and never another. A refusal is an API status.
func (m *mirror) call(method, address, contentType string, body []byte) ([]byte, error) {
	request, err := http.NewRequest(method, strings.TrimSuffix(m.plane.Config.Host, "/")+address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	code, answer, err := exchange(m.api, request)
	if err != nil || code < http.StatusMultipleChoices {
		return answer, err
	}
	var status metav1.Status
	if json.Unmarshal(answer, &status) != nil || status.Kind != "Status" {
		return nil, apierrors.NewGenericServerResponse(code, method, schema.GroupResource{}, "", string(answer), 0, true)
	}
	if status.Reason == metav1.StatusReasonTimeout || status.Reason == metav1.StatusReasonServerTimeout {
		return nil, fmt.Errorf("the server is too slow: %s", status.Message)
	}
	return nil, &apierrors.StatusError{ErrStatus: status}
}

func exchange(client *http.Client, request *http.Request) (code int, body []byte, err error) {
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}
