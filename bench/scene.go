package main

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A scene is a served tree, with one more folder that has half as many children as the smaller tree has folders.
type scene struct {
	*settings
	*folderd
	tree
	admin, editor rpc
	wide          int
	granted       []int // to the editor: 49 folders on the third level; the wide one makes 50
	figures       []figure
}

type figure struct {
	name  string
	value float64
}

func (sc *scene) add(name string, value float64) {
	sc.figures = append(sc.figures, figure{name, value})
}

func (sc *scene) start(ctx context.Context) error {
	took, peak, err := sc.load(ctx, 0, int(sc.tree), parentOf)
	if err != nil {
		return err
	}
	sc.add("import, s", took.Seconds())
	sc.add("import, peak MiB", float64(peak))
	sc.wide = int(sc.tree)
	_, _, err = sc.load(ctx, sc.wide, sc.wide+1+sc.Folders/2, func(i int) int {
		if i == sc.wide {
			return none
		}
		return sc.wide
	})
	if err = cmp.Or(err, settle(ctx, sc.database)); err != nil {
		return err
	}
	if _, err := sc.serve(ctx); err != nil {
		return err
	}
	if sc.admin, err = sc.dial(sc.Connections); err != nil {
		return err
	}
	return sc.grant(ctx)
}

func (sc *scene) grant(ctx context.Context) error {
	token, err := sc.newToken(ctx, "--user", "editor")
	if err != nil {
		return err
	}
	sc.editor = sc.admin.as(token)
	for i := range 49 {
		sc.granted = append(sc.granted, 110+17*i)
	}
	for _, i := range append([]int{sc.wide}, sc.granted...) {
		_, err := sc.admin.on(0).CreateGrant(ctx, &folderv1.CreateGrantRequest{
			Subject: &folderv1.Subject{Kind: &folderv1.Subject_User{User: "editor"}}, Folder: id(i),
			Actions: []folderv1.Action{folderv1.Action_ACTION_READ, folderv1.Action_ACTION_UPDATE},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (sc *scene) pick() int { return sc.leafUnder(sc.granted[rand.N(len(sc.granted))]) }

// workloads are the same for every caller, within the granted folders.
func (sc *scene) workloads(ctx context.Context, r rpc) ([]workload, error) {
	// The first of these ids lies past the middle of all. An offset would take minutes in a very large tree.
	half, err := sc.admin.on(0).Read(ctx, &folderv1.ReadRequest{Keys: keys(id(1), id(3)), Limit: new(int32(1))})
	err = cmp.Or(err, expect("having a cursor", half.GetNextPageToken() != "", true))
	return []workload{
		{"read by key", r.readByKey(sc.pick)},
		{"read by path", func(ctx context.Context, connection int) error {
			i := sc.pick()
			return r.read(ctx, connection, &folderv1.ReadRequest{Keys: keys(path(i))}, 1, id(i))
		}},
		{"children", func(ctx context.Context, connection int) error {
			return r.read(ctx, connection, childrenOf(parentOf(sc.pick())), 10, "")
		}},
		{"100 children of the wide parent", func(ctx context.Context, connection int) error {
			return r.read(ctx, connection, childrenOf(sc.wide), 100, "")
		}},
		{"deep page by cursor", func(ctx context.Context, connection int) error {
			return r.read(ctx, connection, &folderv1.ReadRequest{PageToken: half.GetNextPageToken()}, 100, "")
		}},
		{"rare search", func(ctx context.Context, connection int) error {
			i := withCode(sc.pick())
			return r.read(ctx, connection, &folderv1.ReadRequest{Search: code(i)}, 1, id(i))
		}},
		{"single write", sc.singleWrite(r)},
	}, err
}

func (sc *scene) singleWrite(r rpc) call {
	return func(ctx context.Context, connection int) error {
		text := "Edit " + strconv.Itoa(rand.Int())
		response, err := r.on(connection).Update(ctx,
			&folderv1.UpdateRequest{Keys: keys(id(sc.pick())), Patch: &folderv1.Patch{Description: &text}})
		return cmp.Or(err, expect("the number updated", response.GetOutcome().GetCounts().GetUpdated(), 1))
	}
}

// crowd lets 200 small tenants teach the connections their plans.
func (sc *scene) crowd(ctx context.Context) error {
	var tenants []rpc
	for n := range 200 {
		token, err := sc.newToken(ctx, "--tenant", "small-"+strconv.Itoa(n), "--user", "admin", "--admin")
		if err != nil {
			return err
		}
		request := &folderv1.CreateRequest{}
		for i := range 20 {
			request.Folders = append(request.Folders, &folderv1.NewFolder{Id: id(i), Name: name(i), Parent: id(parentOf(i))})
		}
		tenants = append(tenants, sc.admin.as(token))
		if _, err := tenants[n].on(0).Create(ctx, request); err != nil {
			return err
		}
	}
	if err := settle(ctx, sc.database); err != nil { // which also drops the plans that were cached
		return err
	}
	_, err := sc.measure(ctx, func(ctx context.Context, connection int) error {
		r := tenants[rand.N(len(tenants))]
		return cmp.Or(
			r.read(ctx, connection, &folderv1.ReadRequest{Keys: keys(id(15))}, 1, id(15)),
			r.read(ctx, connection, &folderv1.ReadRequest{Keys: keys(path(15))}, 1, id(15)),
			r.read(ctx, connection, childrenOf(0), 10, ""),
			r.read(ctx, connection, &folderv1.ReadRequest{Search: code(14)}, 1, id(14)),
		)
	})
	return err
}
