package openshift

import (
	"encoding/base64"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/standin"
)

const (
	serviceCA        = "service-ca"
	injectAnnotation = "service.beta.openshift.io/inject-cabundle"
	// bundle stands for a certificate. No webhook is ever called with it.
	bundle = "simulated service CA"
)

// injectBundles does what the service-ca operator does to objects of a release:
// it fills in the CA bundle of the webhooks that ask for one.
func injectBundles(stoodIn *operator) {
	cluster := stoodIn.all.cluster
	injector := &standin.Loop{Actor: stoodIn.Actor, Sync: func() error {
		var errs []error
		for _, object := range slices.Concat(cluster.View().List(kube.CRDs, ""), cluster.View().List(kube.ValidatingWebhooks.GroupKind, "")) {
			if lacksBundle(object) {
				errs = append(errs, inject(cluster, object))
			}
		}
		return errors.Join(errs...)
	}}
	wake := func(change kube.Change) {
		if change.New != nil && lacksBundle(change.New) {
			injector.Wake()
		}
	}
	cluster.View().Watch(kube.CRDs, wake)
	cluster.View().Watch(kube.ValidatingWebhooks.GroupKind, wake)
	injector.Wake()
}

func lacksBundle(object kube.Object) bool {
	if configuration, ok := object.(*admissionv1.ValidatingWebhookConfiguration); ok {
		return configuration.Annotations[injectAnnotation] == "true" &&
			slices.ContainsFunc(configuration.Webhooks, func(hook admissionv1.ValidatingWebhook) bool { return len(hook.ClientConfig.CABundle) == 0 })
	}
	definition := object.(*unstructured.Unstructured)
	return admin.Text(definition, "metadata", "annotations", injectAnnotation) == "true" && admin.Text(definition, "spec", "conversion", "strategy") == "Webhook" &&
		admin.Text(definition, "spec", "conversion", "webhook", "clientConfig", "caBundle") == ""
}

func inject(cluster admin.Cluster, object kube.Object) error {
	const note = "CA bundle injected"
	configuration, ok := object.(*admissionv1.ValidatingWebhookConfiguration)
	if !ok {
		client := fields{"clientConfig": fields{"caBundle": base64.StdEncoding.EncodeToString([]byte(bundle))}}
		return admin.MergePatch(cluster, kube.CRDs, "", object.GetName(), fields{"spec": fields{"conversion": fields{"webhook": client}}}, note)
	}
	configuration = configuration.DeepCopy()
	for i := range configuration.Webhooks {
		configuration.Webhooks[i].ClientConfig.CABundle = []byte(bundle)
	}
	_, err := admin.Send(cluster, kube.Update, configuration, note)
	return err
}
