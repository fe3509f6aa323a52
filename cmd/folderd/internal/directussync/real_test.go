package directussync_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	dt "github.com/folderd/folderd/cmd/folderd/internal/directussync/directustest"
	"github.com/folderd/folderd/server"
)

// newDirectus gives a test an empty Directus, whose pages and batches are capped unless pageLimit is -1.
var newDirectus = dt.StandIn

// This runs the package's tests again, but for those that need something which only the stand-in can do.
func TestAgainstARealDirectus(t *testing.T) {
	dt.SkipUnlessSoaking(t)
	installation := dt.Install(t)
	asShipped := installation.Start(t)
	limited := installation.Start(t, "QUERY_LIMIT_MAX=5", "MAX_BATCH_MUTATION=2")
	newDirectus = func(t testing.TB, pageLimit int) dt.Directus {
		directus := asShipped.Emptied(t)
		if pageLimit != -1 {
			directus.SyncURL = limited.URL
		}
		return directus
	}
	defer func() { newDirectus = dt.StandIn }()

	runAll(t,
		takeoverFromTheLastRelease,
		directusIsKilledDuringAPass,
		uploadsRaceRealDeletes,
		TestAfterARestoreOfFolderdDirectusWins,
		TestAfterARestoreOfDirectusAResetDeletesNothing,
		TestAStateFileIsTakenOverWithItsMerges,
		TestANewProjectIDStopsTheSyncOnlyIfTheFoldersAreOthers,
		TestAChangeDoesNotWaitForTheTimer,
		TestOneOfTwoReplicasRunsTheSync,
		TestAPassWhoseLeaseHasLapsedGoesOnOnlyIfNoOtherHasRun,
		TestARunningSyncOutlastsOutagesAndARotatedToken,
		TestManyDeletesStopThePassUntilAccepted,
		TestADeleteBetweenPagesHidesNoOtherFolder,
		TestWritesKeepToALimitOnBatches,
		TestAMoveThatClosesACycleWithAnEditorsIsTakenBack,
		TestAChangeThatANewPermissionCoversIsTakenBack,
		TestAFolderWithTheIDThatAPermissionNamesGetsNoFilesUnseen,
		TestAFilingIntoAFolderThatAnEditorHasJustPublishedIsTakenBack,
		TestWhatDirectusNamesStays,
		TestAChainOfMergesIsUndoneStepByStep,
		TestAnUploadDuringAMergeFollowsIt,
		TestAPassKilledAtEachOfItsWrites,
		TestAnUndoAfterAKillIsNotOverruled,
		TestRandomChangesNeverCrossANewPermission,
		TestPassesConvergeWhateverHappensMeanwhile,
	)
}

func runAll(t *testing.T, tests ...func(*testing.T)) {
	for _, test := range tests {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(strings.TrimPrefix(filepath.Ext(name), "."), test)
	}
}

func directusIsKilledDuringAPass(t *testing.T) {
	p, files := withFiles(t, "/A", "/A/x", "/B")
	change := p.Apply(dt.Merge("/A", "/B"))
	p.Before("DELETE /folders", p.Editor.Kill)
	if printed, err := p.Try(); err == nil {
		t.Errorf("the pass did not fail\n%s", printed)
	}
	p.CheckDelivery(change, stuck, "The last pass failed")
	p.Editor.StartAgain()
	p.Sync("In Directus: 1 merged.")
	p.CheckDelivery(change, reached)
	p.Undo(change)
	p.Sync()
	p.CheckFiles(files)
}

// Whatever the timing, an upload is refused, or keeps its folder, or is named on the change.
func uploadsRaceRealDeletes(t *testing.T) {
	p := synced(t, server.Config{}, "/A")
	outcomes := map[string]int{}
	for i := range 20 {
		path := fmt.Sprint("/", i)
		p.Seed(path)
		p.Pass()
		change := p.Apply(dt.Delete(path))
		var uploading sync.WaitGroup
		var status int
		p.SetHook(func(call string, forward func()) bool {
			if call == "DELETE /folders" {
				p.SetHook(nil)
				uploading.Go(func() { status = p.Editor.TryUpload(fileOf(path), dt.ID(path)) })
				time.Sleep(time.Duration(i%10) * time.Millisecond)
			}
			forward()
			uploading.Wait()
			return true
		})
		p.Sync()
		uploading.Wait()
		folder, exists := p.Editor.Files()[fileOf(path)]
		outcomes[fmt.Sprintf("status %d, has a record %t, has a folder %t", status, exists, folder != "")]++
		if exists && folder == "" {
			p.CheckDelivery(change, reached, fileOf(path))
		} else if status == http.StatusOK && folder != dt.ID(path) {
			t.Errorf("an upload to %s was taken, and is in %q", path, folder)
		}
	}
	t.Log(outcomes)
}
