package merge

import (
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// injectsCABundle reports whether an object asks the service CA for a bundle.
func injectsCABundle(object metav1.Object) bool {
	return object.GetAnnotations()["service.beta.openshift.io/inject-cabundle"] == "true"
}

func validatingWebhooks(live, wanted *admissionv1.ValidatingWebhookConfiguration) {
	wanted = wanted.DeepCopy()
	for i := range wanted.Webhooks {
		hook := &wanted.Webhooks[i]
		orDefault(&hook.FailurePolicy, new(admissionv1.Fail))
		orDefault(&hook.MatchPolicy, new(admissionv1.Equivalent))
		orDefault(&hook.NamespaceSelector, &metav1.LabelSelector{})
		orDefault(&hook.ObjectSelector, &metav1.LabelSelector{})
		orDefault(&hook.TimeoutSeconds, new(int32(10)))
		for j := range hook.Rules {
			orDefault(&hook.Rules[j].Scope, new(admissionv1.AllScopes))
		}
		if injectsCABundle(live) && len(live.Webhooks) > 0 {
			hook.ClientConfig.CABundle = live.Webhooks[0].ClientConfig.CABundle
		}
	}
	live.Webhooks = wanted.Webhooks
}

func defaultCRD(crd tree) {
	kind, _ := lookUp(crd, "spec", "names", "kind").(string)
	putIfAbsent(crd, strings.ToLower(kind), "spec", "names", "singular")
	putIfAbsent(crd, kind+"List", "spec", "names", "listKind")
	putIfAbsent(crd, "None", "spec", "conversion", "strategy")
	if lookUp(crd, "spec", "conversion", "webhook", "clientConfig", "service") != nil {
		putIfAbsent(crd, int64(443), "spec", "conversion", "webhook", "clientConfig", "service", "port")
	}
}

func (m *merger) crd(live, wanted *unstructured.Unstructured) {
	path := []string{"spec", "conversion", "webhook", "clientConfig", "caBundle"}
	if injectsCABundle(live) && lookUp(wanted.Object, path[:len(path)-1]...) != nil {
		liveBundle, _ := lookUp(live.Object, path...).(string)
		wantedBundle, _ := lookUp(wanted.Object, path...).(string)
		if bundle := m.Seams.InjectedCABundle(liveBundle, wantedBundle); bundle != "" {
			put(wanted.Object, bundle, path...)
		}
	}
	// The server leaves a false value out.
	if lookUp(wanted.Object, "spec", "preserveUnknownFields") == false && lookUp(live.Object, "spec", "preserveUnknownFields") == nil {
		put(wanted.Object, nil, "spec", "preserveUnknownFields")
	}
	live.Object["spec"] = wanted.Object["spec"]
}
