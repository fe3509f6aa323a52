package service

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

const requestIDLifetime = 24 * time.Hour

func (j job) once() bool { return j.request.GetRequestId() != "" && !j.request.GetDryRun() }

// fingerprint is the same for two requests if they differ only in how they are confirmed.
func (j job) fingerprint() (string, error) {
	request := proto.Clone(j.request).ProtoReflect()
	for _, name := range []protoreflect.Name{"confirm", "confirm_above"} {
		request.Clear(request.Descriptor().Fields().ByName(name))
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(request.Interface())
	sum := sha256.Sum256(append(fmt.Appendf(nil, "%d %x ", j.kind, j.entries), encoded...))
	return hex.EncodeToString(sum[:]), err
}

// remember stores a reply under its request's id, in the transaction of the write itself.
func remember(v *view, j job, reply proto.Message) (err error) {
	if !j.once() {
		return nil
	}
	request := &store.Request{Tenant: v.caller.GetTenant(), MadeBy: v.caller.GetUser(), ID: j.request.GetRequestId(), MadeAt: v.now.UnixMicro()}
	if request.Digest, err = j.fingerprint(); err != nil {
		return err
	}
	if request.Reply, err = proto.Marshal(reply); err != nil {
		return err
	}
	return store.Save(v.tx, request)
}

// replay returns the reply that the request got before, as far as the caller may still read it.
func replay[R outcomeReply](v *view, j job) (reply R, found bool, err error) {
	if !j.once() {
		return reply, false, nil
	}
	request, err := v.tx.Request(v.caller.GetUser(), j.request.GetRequestId(), v.now.Add(-requestIDLifetime).UnixMicro())
	if request == nil {
		return reply, false, err
	}
	if fingerprint, err := j.fingerprint(); err != nil || fingerprint != request.Digest {
		return reply, false, fault.RequestIDReused.Errorf("the request_id %s was used for a different request", fault.Quote(request.ID)).
			WithRepair("give each new request its own").Because(err)
	}
	reply = reply.ProtoReflect().New().Interface().(R)
	if err := proto.Unmarshal(request.Reply, reply); err != nil {
		return reply, false, err
	}
	reply.GetOutcome().Replayed = true
	for _, list := range folderLists(reply) {
		shown, err := v.stillReadable(*list)
		if err != nil {
			return reply, false, err
		}
		reply.GetOutcome().Withheld = reply.GetOutcome().GetWithheld() || len(shown) < len(*list)
		*list = shown
	}
	return reply, true, nil
}

func folderLists(reply proto.Message) []*[]*folderv1.Folder {
	switch r := reply.(type) {
	case *folderv1.CreateResponse:
		return []*[]*folderv1.Folder{&r.Folders}
	case *folderv1.UpdateResponse:
		return []*[]*folderv1.Folder{&r.Folders}
	case *folderv1.UndoResponse:
		return []*[]*folderv1.Folder{&r.Folders}
	case *folderv1.ApplyResponse:
		return mapped(r.GetResults(), func(step *folderv1.StepResult) *[]*folderv1.Folder { return &step.Folders })
	}
	return nil
}

// stillReadable takes from folders as they once were whatever the caller may not see today.
func (v *view) stillReadable(folders []*folderv1.Folder) ([]*folderv1.Folder, error) {
	if v.rights == adminRights {
		return folders, nil
	}
	var ids []string
	for _, f := range folders {
		for ; f != nil; f = f.GetParentFolder() {
			ids = append(ids, f.GetId(), f.GetParent())
		}
	}
	readable, err := v.readableIDs(distinct(ids))
	if err != nil {
		return nil, err
	}
	folders = filtered(folders, func(f *folderv1.Folder) bool { return readable(f.GetId()) })
	for _, f := range folders {
		if f.GetParent() != "" && !readable(f.GetParent()) {
			f.Path = "" // which held the names of ancestors that are no longer its own
		}
		for ; f != nil; f = f.GetParentFolder() {
			if !readable(f.GetParent()) {
				f.Parent, f.ParentFolder = "", nil
			}
			m := f.ProtoReflect()
			for _, field := range v.rights.hidden.list() {
				m.Clear(m.Descriptor().Fields().ByName(protoreflect.Name(nameOf(field))))
			}
		}
	}
	return folders, nil
}
