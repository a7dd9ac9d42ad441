// Package etcd reads and writes the storage of a private API server, through
// etcd's JSON gateway.
package etcd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"time"

	"github.com/upsim/upsim/cluster/internal/kinds"
)

const patience = 2 * time.Minute

// oddFolders are the built-in resources that etcd does not hold under their own name.
var oddFolders = map[string]string{
	"nodes": "minions", "services": "services/specs", "endpoints": "services/endpoints", "ingresses": "ingress",
	"replicationcontrollers": "controllers", "customresourcedefinitions": "apiextensions.k8s.io/customresourcedefinitions",
	"apiservices": "apiregistration.k8s.io/apiservices",
}

// Key is where the server keeps an object.
func Key(kind *kinds.Kind, namespace, name string) string {
	folder := cmp.Or(oddFolders[kind.Resource], kind.Resource)
	if kind.Custom() {
		folder = kind.Group + "/" + kind.Resource
	}
	return path.Join("/registry", folder, namespace) + "/" + name
}

// Client talks to one etcd. Its calls return the revision that they leave.
type Client struct {
	URL  string
	HTTP *http.Client
}

type pair struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value,omitempty"`
	Revision int64  `json:"mod_revision,string,omitempty"`
}

// Put stores a value.
func (c Client) Put(key string, value []byte) (int64, error) {
	return c.call("put", pair{Key: []byte(key), Value: value})
}

// Delete removes a key, if it is there.
func (c Client) Delete(key string) (int64, error) {
	return c.call("deleterange", pair{Key: []byte(key)})
}

// Revision changes nothing.
func (c Client) Revision() (int64, error) { return c.call("range", pair{Key: []byte("none")}) }

func (c Client) call(operation string, arguments pair) (int64, error) {
	body, err := json.Marshal(arguments)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	response, err := c.post(ctx, "kv/"+operation, body)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return 0, err
	}
	var answer struct {
		Header struct {
			Revision int64 `json:",string"`
		}
	}
	if response.StatusCode != http.StatusOK || json.Unmarshal(body, &answer) != nil {
		return 0, fmt.Errorf("etcd refused to %s %s: %.200s", operation, arguments.Key, body)
	}
	return answer.Header.Revision, nil
}

func (c Client) post(ctx context.Context, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+"/v3/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return c.HTTP.Do(request)
}

// Change is one write. Value is nil if it was a delete.
type Change struct {
	Key      string
	Value    []byte
	Revision int64
}

// Watch hands over every change after a revision, in order, until it fails or
// the context ends. The changes of one revision come together.
func (c Client) Watch(ctx context.Context, after int64, handle func([]Change)) error {
	// The range from a zero byte to a zero byte is all keys.
	response, err := c.post(ctx, "watch", fmt.Appendf(nil, `{"create_request":{"key":"AA==","range_end":"AA==","start_revision":%d}}`, after+1))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for stream := json.NewDecoder(response.Body); ; {
		var message struct {
			Result *struct {
				Canceled bool
				Events   []struct{ KV pair }
			}
		}
		if err := stream.Decode(&message); err != nil {
			return fmt.Errorf("watch etcd: %w", err)
		}
		if message.Result == nil || message.Result.Canceled {
			return errors.New("etcd ended the watch")
		}
		var changes []Change
		for _, event := range message.Result.Events {
			changes = append(changes, Change{string(event.KV.Key), event.KV.Value, event.KV.Revision})
		}
		if len(changes) > 0 {
			handle(changes)
		}
	}
}
