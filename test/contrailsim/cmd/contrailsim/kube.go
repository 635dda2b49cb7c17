package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
)

const (
	relistPause     = 500 * time.Millisecond
	podsPath        = "/api/v1/pods"
	attachmentsPath = "/apis/k8s.cni.cncf.io/v1/network-attachment-definitions"
)

// kubeWatcher learns of pods as the real manager does, so that their config
// races the kubelet.
type kubeWatcher struct {
	URL       string        `name:"url" help:"Create and delete pods' objects by watching this Kubernetes API server."`
	CAFile    string        `name:"ca-file" placeholder:"FILE" help:"The API server's CA."`
	TokenFile string        `placeholder:"FILE" help:"A bearer token that may list and watch pods."`
	Delay     time.Duration `help:"How late the manager is with each pod."`

	client *http.Client
	sim    *contrailsim.Sim
	known  map[string]bool // by UID
}

type kubePod struct {
	Metadata struct {
		Namespace, Name, UID string
		Annotations          map[string]string
	}
	Spec struct {
		NodeName    string
		HostNetwork bool
	}
}

func (k *kubeWatcher) start(ctx context.Context, sim *contrailsim.Sim) error {
	transport := &http.Transport{}
	if k.CAFile != "" {
		data, err := os.ReadFile(k.CAFile)
		if err != nil {
			return err
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(data) {
			return fmt.Errorf("%s holds no certificate", k.CAFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	k.client = &http.Client{Transport: transport}
	k.sim = sim
	k.known = map[string]bool{}
	go func() {
		for ctx.Err() == nil {
			if err := k.follow(ctx); err != nil && ctx.Err() == nil {
				log.Printf("watch pods: %v", err)
			}
			time.Sleep(relistPause)
		}
	}()
	return nil
}

// follow lists the pods, and then applies changes until the watch ends.
func (k *kubeWatcher) follow(ctx context.Context) error {
	var list struct {
		Metadata struct{ ResourceVersion string }
		Items    []kubePod
	}
	if err := k.get(ctx, podsPath, func(d *json.Decoder) error { return d.Decode(&list) }); err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, pod := range list.Items {
		listed[pod.Metadata.UID] = true
		k.add(ctx, pod)
	}
	for uid := range k.known {
		if !listed[uid] {
			k.remove(uid)
		}
	}
	watch := url.Values{"watch": {"true"}, "resourceVersion": {list.Metadata.ResourceVersion}}
	return k.get(ctx, podsPath+"?"+watch.Encode(), func(d *json.Decoder) error { return k.apply(ctx, d) })
}

func (k *kubeWatcher) apply(ctx context.Context, events *json.Decoder) error {
	for {
		var event struct {
			Type   string
			Object kubePod
		}
		if err := events.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch event.Type {
		case "ADDED", "MODIFIED":
			k.add(ctx, event.Object)
		case "DELETED":
			k.remove(event.Object.Metadata.UID)
		case "ERROR":
			return errors.New("the API server ended the watch")
		}
	}
}

func (k *kubeWatcher) get(ctx context.Context, path string, read func(*json.Decoder) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(k.URL, "/")+path, nil)
	if err != nil {
		return err
	}
	if k.TokenFile != "" {
		token, err := os.ReadFile(k.TokenFile)
		if err != nil {
			return err
		}
		req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	}
	resp, err := k.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", k.URL, resp.Status)
	}
	return read(json.NewDecoder(resp.Body))
}

// add waits for the pod to have a node, since the manager links it to that node's vRouter.
func (k *kubeWatcher) add(ctx context.Context, pod kubePod) {
	meta := pod.Metadata
	if k.known[meta.UID] || pod.Spec.HostNetwork || pod.Spec.NodeName == "" {
		return
	}
	networks := meta.Annotations["k8s.v1.cni.cncf.io/networks"]
	if networks != "" {
		if err := k.get(ctx, attachmentsPath, k.defineAttachments); err != nil {
			log.Printf("list network attachments: %v", err)
		}
	}
	if _, err := k.sim.AddPod(contrailsim.Pod{Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, Networks: networks, Delay: k.Delay}); err != nil {
		log.Print(err)
		return
	}
	k.known[meta.UID] = true
	log.Printf("added pod %s/%s, %s", meta.Namespace, meta.Name, meta.UID)
}

func (k *kubeWatcher) defineAttachments(reply *json.Decoder) error {
	var list struct{ Items []json.RawMessage }
	err := reply.Decode(&list)
	for _, definition := range list.Items {
		err = errors.Join(err, k.sim.DefineAttachment("default", definition))
	}
	return err
}

func (k *kubeWatcher) remove(uid string) {
	if k.known[uid] {
		delete(k.known, uid)
		k.sim.RemovePod(uid)
		log.Printf("removed pod %s", uid)
	}
}
