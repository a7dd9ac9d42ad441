package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/quota"
	"github.com/upsim/upsim/cluster/kube"
)

// probeName names the objects that exist only in the server, for its probes.
const probeName = "upsim-probe"

// probe waits for one of the caches that the server's admission reads, which
// would otherwise make an answer depend on the wall clock. A cache sees changes
// in order, so once it has seen a marker object change, it has seen all before.
type probe struct {
	kind schema.GroupKind
	// matters reports whether the cache bears on a request.
	matters func(*backend.Request) bool
	// marker is the object's JSON, with a verb for the value that is off or on.
	marker, off, on string
	// A dry run that posts body to path has sign in its answer while the marker is on.
	path, body, sign string
	// partner is an object that the marker needs, if any.
	partner string
}

const (
	probeMetadata = `"metadata":{"name":"` + probeName + `","uid":"` + probeName + `"`
	probeNamed    = `"metadata":{"name":"` + probeName + `"}`
	probeSpace    = "/api/v1/namespaces/" + probeName
	probePod      = `{` + probeNamed + `,"spec":{"containers":[{"name":"probe","image":"probe"}],"serviceAccountName":"` + probeName + `"`
)

func makesPod(r *backend.Request) bool { return r.Kind == kube.Pods.GroupKind && r.Verb == kube.Create }

func meetsPolicies(r *backend.Request) bool { return r.Kind != policyKind && r.Kind != bindingKind }

func probePolicy(name, resource, expression string) string {
	return `{"apiVersion":"admissionregistration.k8s.io/v1","kind":"ValidatingAdmissionPolicy","metadata":{"name":"` + probeName + `-` + name + `"},
		"spec":{"validations":[{"expression":"` + expression + `"}],"matchConstraints":{"resourceRules":[
		{"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["` + resource + `"],"resourceNames":["` + probeName + `"]}]}}}`
}

func probeBinding(name, action string) string {
	return `{"apiVersion":"admissionregistration.k8s.io/v1","kind":"ValidatingAdmissionPolicyBinding",
		"metadata":{"name":"` + probeName + `-` + name + `","uid":"` + probeName + `"},"spec":{"policyName":"` + probeName + `-` + name + `","validationActions":["` + action + `"]}}`
}

var probes = []probe{
	{
		kind: kube.Namespaces.GroupKind, matters: func(r *backend.Request) bool { return r.Namespace != "" },
		marker: `{"apiVersion":"v1","kind":"Namespace",` + probeMetadata + `},"status":{"phase":%q}}`, off: "Active", on: "Terminating",
		path: probeSpace + "/configmaps", body: `{` + probeNamed + `}`, sign: "being terminated",
	},
	{
		kind: kube.ServiceAccounts.GroupKind, matters: makesPod,
		marker: `{"apiVersion":"v1","kind":"ServiceAccount",` + probeMetadata + `,"namespace":"` + probeName + `"},"imagePullSecrets":[{"name":%q}]}`,
		off:    "marker-off", on: "marker-on",
		path: probeSpace + "/pods", body: probePod + `}}`, sign: "marker-on",
	},
	{
		kind: kube.PriorityClasses.GroupKind, matters: func(r *backend.Request) bool { return makesPod(r) || r.Kind == kube.PriorityClasses.GroupKind },
		marker: `{"apiVersion":"scheduling.k8s.io/v1","kind":"PriorityClass",` + probeMetadata + `},"value":%s}`, off: "0", on: "1",
		path: probeSpace + "/pods", body: probePod + `,"priorityClassName":"` + probeName + `"}}`, sign: `"priority":1`,
	},
	{
		kind: kube.StorageClasses.GroupKind, matters: func(r *backend.Request) bool { return r.Kind == kube.Claims.GroupKind },
		marker: `{"apiVersion":"storage.k8s.io/v1","kind":"StorageClass","provisioner":"probe",` + probeMetadata +
			`,"creationTimestamp":"2200-01-01T00:00:00Z","annotations":{"storageclass.kubernetes.io/is-default-class":%q}}}`, off: "false", on: "true",
		path: probeSpace + "/persistentvolumeclaims",
		body: `{` + probeNamed + `,"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1"}}}}`,
		sign: `"storageClassName":"` + probeName + `"`,
	},
	{
		kind: schema.GroupKind{Kind: "LimitRange"}, matters: func(r *backend.Request) bool { return makesPod(r) || r.Kind == kube.Claims.GroupKind },
		marker: `{"apiVersion":"v1","kind":"LimitRange",` + probeMetadata + `,"namespace":"` + probeName + `"},"spec":{"limits":[{"type":"Container","default":{"cpu":%q}}]}}`,
		off:    "1", on: "2",
		path: probeSpace + "/pods", body: probePod + `}}`, sign: `"cpu":"2"`,
	},
	{
		kind: quota.Kind, matters: func(r *backend.Request) bool { return r.Namespace != "" },
		marker: `{"apiVersion":"v1","kind":"ResourceQuota",` + probeMetadata + `,"namespace":"` + probeName + `"},"status":{"hard":{"secrets":%q},"used":{"secrets":"0"}}}`,
		off:    "1", on: "0",
		path: probeSpace + "/secrets", body: `{` + probeNamed + `}`, sign: "exceeded quota",
	},
	{
		kind: schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}, matters: makesPod,
		marker: `{"apiVersion":"node.k8s.io/v1","kind":"RuntimeClass","handler":"probe",` + probeMetadata + `},"scheduling":{"nodeSelector":{"marker":%q}}}`,
		off:    "marker-off", on: "marker-on",
		path: probeSpace + "/pods", body: probePod + `,"runtimeClassName":"` + probeName + `"}}`, sign: "marker-on",
	},
	{
		kind: schema.GroupKind{Group: "networking.k8s.io", Kind: "IngressClass"}, matters: func(r *backend.Request) bool { return r.Kind.Kind == "Ingress" },
		marker: `{"apiVersion":"networking.k8s.io/v1","kind":"IngressClass",` + probeMetadata +
			`,"creationTimestamp":"2200-01-01T00:00:00Z","annotations":{"ingressclass.kubernetes.io/is-default-class":%q}}}`, off: "false", on: "true",
		path: "/apis/networking.k8s.io/v1/namespaces/" + probeName + "/ingresses",
		body: `{` + probeNamed + `,"spec":{"defaultBackend":{"service":{"name":"probe","port":{"number":1}}}}}`, sign: `"ingressClassName":"` + probeName + `"`,
	},
	{
		kind: policyKind, matters: meetsPolicies,
		marker: probePolicy("policy", "serviceaccounts", "%s"), partner: probeBinding("policy", "Deny"), off: "true", on: "false",
		path: probeSpace + "/serviceaccounts", body: `{` + probeNamed + `}`, sign: "denied request",
	},
	{
		kind: bindingKind, matters: meetsPolicies,
		marker: probeBinding("binding", "%s"), partner: probePolicy("binding", "endpoints", "false"), off: "Audit", on: "Deny",
		path: probeSpace + "/endpoints", body: `{` + probeNamed + `}`, sign: "denied request",
	},
	{
		kind: kube.CRDs, matters: func(r *backend.Request) bool { return r.Served.Custom() },
		marker: `{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"probes.upsim.invalid","uid":"probes"},
			"spec":{"group":"upsim.invalid","scope":"Cluster","names":{"plural":"probes","kind":"Probe"},"versions":[{"name":"v1","served":true,"storage":true,
			"schema":{"openAPIV3Schema":{"type":"object","properties":{"marker":{"type":"string","default":%q}}}}}]},
			"status":{"acceptedNames":{"plural":"probes","singular":"probe","kind":"Probe","listKind":"ProbeList"},"storedVersions":["v1"],"conditions":[
			{"type":"NamesAccepted","status":"True"},{"type":"Established","status":"True","lastTransitionTime":"2000-01-01T00:00:00Z"}]}}`,
		off: "marker-off", on: "marker-on",
		path: "/apis/upsim.invalid/v1/probes", body: `{"apiVersion":"upsim.invalid/v1","kind":"Probe",` + probeNamed + `}`, sign: "marker-on",
	},
}

func (m *mirror) plantProbes() error {
	for i := range probes {
		if probes[i].partner != "" { // a policy costs each request something, so it waits until it is needed
			continue
		}
		if err := m.mark(&probes[i], probes[i].off); err != nil {
			return err
		}
	}
	return nil
}

// settle waits until the caches that bear on a request are up to date.
func (m *mirror) settle(r *backend.Request) error {
	for i := range probes {
		p := &probes[i]
		if !m.unsettled[p.kind] || !p.matters(r) {
			continue
		}
		for _, value := range []string{p.on, p.off} {
			if err := m.mark(p, value); err != nil {
				return err
			}
			if err := m.await(p, value == p.on); err != nil {
				return err
			}
		}
		delete(m.unsettled, p.kind)
	}
	return nil
}

func (m *mirror) mark(p *probe, value string) error {
	for _, text := range []string{p.partner, fmt.Sprintf(p.marker, value)} {
		if text == "" {
			continue
		}
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON([]byte(text)); err != nil {
			return err
		}
		if err := m.put(object); err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror) await(p *probe, on bool) error {
	for deadline, pause := time.Now().Add(patience), time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		answer, err := m.call(http.MethodPost, p.path+"?dryRun=All", runtime.ContentTypeJSON, []byte(p.body))
		if refusal, refused := errors.AsType[*apierrors.StatusError](err); refused {
			answer = []byte(refusal.Error())
		} else if err != nil {
			return err
		}
		if bytes.Contains(answer, []byte(p.sign)) == on {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the server's cache of kind %s did not catch up: %.300s", p.kind.Kind, answer)
		}
		time.Sleep(pause)
	}
}
