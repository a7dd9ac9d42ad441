package orchestrator

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/merge"
	"github.com/upsim/upsim/sim"
)

// settings are the parts of the cluster's Proxy and FeatureGate that bear on
// how manifests are applied. Either object may be absent.
type settings struct {
	proxy merge.Proxy
	// featureGates lists the enabled gates of each version that the cluster names.
	featureGates map[string][]string
}

// settingsName is the name of both objects.
const settingsName = "cluster"

func isSetting(key sim.Key) bool {
	return key.Name == settingsName && key.Group == versionKey.Group && (key.Kind == "Proxy" || key.Kind == "FeatureGate")
}

type proxyStatus struct {
	HTTPProxy  string `json:"httpProxy"`
	HTTPSProxy string `json:"httpsProxy"`
	NoProxy    string `json:"noProxy"`
}

type featureGateStatus struct {
	FeatureGates []struct {
		Version string `json:"version"`
		Enabled []struct {
			Name string `json:"name"`
		} `json:"enabled"`
	} `json:"featureGates"`
}

func readSettings(client dynamic.Interface) (*settings, error) {
	proxy, err := readSetting[proxyStatus](client, "proxies")
	if err != nil {
		return nil, err
	}
	gates, err := readSetting[featureGateStatus](client, "featuregates")
	if err != nil {
		return nil, err
	}
	s := &settings{proxy: merge.Proxy{HTTP: proxy.HTTPProxy, HTTPS: proxy.HTTPSProxy, NoProxy: proxy.NoProxy}, featureGates: map[string][]string{}}
	for _, version := range gates.FeatureGates {
		enabled := []string{}
		for _, gate := range version.Enabled {
			enabled = append(enabled, gate.Name)
		}
		slices.Sort(enabled)
		s.featureGates[version.Version] = enabled
	}
	return s, nil
}

func readSetting[Status any](client dynamic.Interface, resource string) (*Status, error) {
	object, err := client.Resource(api.ClusterVersions.GroupVersion().WithResource(resource)).Get(context.Background(), settingsName, metav1.GetOptions{})
	if missing(err) {
		return new(Status), nil
	}
	if err != nil {
		return nil, err
	}
	content, _ := object.Object["status"].(map[string]any)
	return convert.From[Status](&unstructured.Unstructured{Object: content})
}
