extensions [ imos ]
__includes [ "maps.nls" "learners.nls" ]

globals [
  hazard         ; the texture that lies before every pit
  tiles          ; the other textures
  felt           ; the patch that was whisked or stumbled into in the last step, or nobody
  moves
  falls
  last-whisk     ; as text, for a monitor
  tallies        ; for each texture, how many of its whisks fell in each cluster
  replot?        ; a signal has 4,000 points, so it is plotted at most five times a second
  plotted-at
]

turtles-own [
  texture        ; of the floor ahead; the learner is never told
]

to setup
  setup-with imos:world-map "textures"
end

to setup-with [ rows ]
  clear-all
  size-world (length first rows) (length rows) 450
  open-whisker
  if record-trace? [ imos:record "traces" ]
  imos:trace-columns [ "texture" [ "flipped" "flipped?" ] ]
  create-turtles 1 [
    set color orange
    set size 0.8
  ]
  change-map rows
  ask turtles [ create-learner initial-interactions ]
  reset-ticks
end

; Observer procedure. Fits the code and its clusters, and assigns the textures.
to open-whisker
  let options (list (list "shuffled" shuffled?))
  if clusters > 0 [ set options lput (list "clusters" clusters) options ]
  if source != "simulator" and recordings = "" [
    error "Choose a directory of recordings, with a directory inside it for each texture."
  ]
  (ifelse
    source = "simulator" [ imos:simulate-whisker options ]
    source = "recordings" [ imos:replay-whisker recordings options ]
    [ imos:connect-whisker recordings (read-from-string rig-options) options ])

  let textures imos:whisker-textures
  set hazard (ifelse-value
    hazard-texture != "" [ hazard-texture ]
    member? "sandpaper" textures [ "sandpaper" ]
    [ first textures ])
  if not member? hazard textures [ error word "HAZARD-TEXTURE must be empty or one of " textures ]
  set tiles filter [ each -> each != hazard ] textures
  set tallies map [ -> n-values imos:whisker-clusters [ 0 ] ] textures
  set last-whisk ""
  set replot? false
end

; Observer procedure. The simulator would ignore the directory, which is false after Cancel.
to use-recordings [ directory ]
  if not is-string? directory [ stop ]
  set recordings directory
  if source = "simulator" [ set source "recordings" ]
end

; The built-in world's interactions, with one outcome of a whisk for each cluster.
to-report initial-interactions
  let default-interactions imos:world-interactions "textures"
  let cost last last default-interactions
  report sentence
    filter [ each -> first each != "~" ] default-interactions
    n-values imos:whisker-clusters [ index -> (list "~" (word (index + 1)) cost) ]
end

; Observer procedure. Moves the agent, with its learner, to another path.
to change-map [ rows ]
  draw-map rows
  set felt nobody
  ask patches [ recolor ]
  ask turtles [
    go-to-start
    set texture texture-of patch-ahead 1
  ]
end

to go
  ask patch-set felt [ recolor ]
  ask turtles [
    set last-action action
    set outcome enact action
    set texture texture-of patch-ahead 1
    set action imos:next-action outcome
  ]
  set replot? abs (timer - plotted-at) > 0.2
  if replot? [ set plotted-at timer ]
  tick
end

; Turtle reporter. Enacts an action and reports its outcome.
to-report enact [ choice ]
  if choice = "~" [ report whisk ]
  if choice = ">" [ report encode-outcome move-ahead ]
  right ifelse-value choice = "v" [ 90 ] [ -90 ]
  report encode-outcome true
end

; Turtle reporter. False if it stumbled into a pit, from which it climbs back.
to-report move-ahead
  let cell patch-ahead 1
  if free? cell [
    move-to cell
    set moves moves + 1
    report true
  ]
  set falls falls + 1
  highlight-patch cell red
  report false
end

; Turtle reporter. The cluster of a fresh signal of the floor ahead.
to-report whisk
  let cluster imos:whisk texture
  let row position texture imos:whisker-textures
  let counts item row tallies
  set counts replace-item (cluster - 1) counts (item (cluster - 1) counts + 1)
  set tallies replace-item row tallies counts
  set last-whisk (word texture " -> " cluster)
  set flipped? false
  highlight-patch patch-ahead 1 yellow
  report (word cluster)
end

to-report texture-of [ cell ]
  if not free? cell [ report hazard ]
  report item ([ (pxcor + 2 * pycor) mod length tiles ] of cell) tiles
end

to highlight-patch [ cell highlight-color ]
  set felt cell
  ask patch-set cell [ set pcolor highlight-color ]
end

; Observer procedure, for a forever button.
to dig-pits
  let cell clicked-patch
  if cell != nobody [ brush-wall cell ]
end

to on-map-edited
  ask turtles [ set texture texture-of patch-ahead 1 ]
  imos:trace-map map-rows []
  display
end

; Patch procedure.
to recolor
  let shades [ 98 68 118 48 138 78 ]
  set plabel ifelse-value wall? or map-width > 15 [ "" ] [ texture-of self ]
  set plabel substring plabel 0 min list 4 length plabel
  set plabel-color gray - 1
  set pcolor ifelse-value wall? [ brown - 3 ] [
    item (position (texture-of self) tiles mod length shades) shades
  ]
end

; Observer procedure. Lists the clusters into which each texture has fallen.
to show-clusters
  clear-output
  output-print "whisks in clusters 1, 2, ..."
  (foreach imos:whisker-textures tallies [ [ name counts ] -> output-print (word counts "  " name) ])
end

; The share of attempts to move that met a pit.
to-report falls-per-move
  report falls / max list 1 (moves + falls)
end

; The mean proclivity of the last steps.
to-report satisfaction [ steps ]
  report mean [ imos:recent-satisfaction steps ] of turtles
end
@#$#@#$#@
GRAPHICS-WINDOW
205
10
663
379
-1
-1
45.0
1
10
1
1
1
0
0
0
1
0
9
0
7
1
1
1
ticks
15.0

BUTTON
10
10
70
43
NIL
setup
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
1

BUTTON
73
10
132
43
step
go
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

BUTTON
135
10
195
43
NIL
go
T
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

SWITCH
10
50
195
83
shuffled?
shuffled?
1
1
-1000

SLIDER
10
85
195
118
clusters
clusters
0
12
0.0
1
1
NIL
HORIZONTAL

CHOOSER
10
130
195
175
learner
learner
"imos" "planner" "fitted-q" "q-learning" "reactive" "random"
0

SLIDER
10
180
195
213
threshold
threshold
0
20
5.0
1
1
(IMOS)
HORIZONTAL

SLIDER
10
215
195
248
max-length
max-length
1
20
4.0
1
1
(IMOS)
HORIZONTAL

SLIDER
10
250
195
283
noise
noise
0
0.5
0.0
0.01
1
NIL
HORIZONTAL

BUTTON
10
295
195
328
dig pits
every 0.01 [ dig-pits ]
T
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

SWITCH
10
340
195
373
record-trace?
record-trace?
1
1
-1000

BUTTON
10
376
195
409
write trace
ifelse record-trace? [ print imos:write-trace ] [ user-message \"Turn on record-trace? and press setup first.\" ]
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

TEXTBOX
205
385
665
403
Brown: a pit.   Yellow: whisked.   Red: a fall.
11
0.0
1

CHOOSER
10
420
195
465
source
source
"simulator" "recordings" "rig"
0

BUTTON
10
470
195
503
choose recordings
use-recordings user-directory
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
1

INPUTBOX
205
410
505
470
recordings
NIL
1
0
String

INPUTBOX
510
410
663
470
hazard-texture
NIL
1
0
String

INPUTBOX
205
475
663
535
rig-options
[]
1
0
String

PLOT
675
10
1015
150
Satisfaction
step
recent
0.0
100.0
-2.0
2.0
true
false
"" ""
PENS
"mean" 1.0 0 -13345367 true "" "if ticks mod 10 = 0 [ plotxy ticks satisfaction 100 ]"
"zero" 1.0 0 -7500403 true "" "if ticks mod 10 = 0 [ plotxy ticks 0 ]"

PLOT
675
155
852
295
Last whisk
ms
NIL
0.0
1000.0
-0.3
0.3
true
false
"" ""
PENS
"signal" 1.0 0 -16777216 true "" "if replot? [\n  plot-pen-reset\n  set-plot-pen-interval 0.25\n  foreach imos:whisker-signal plot\n]"

PLOT
855
155
1015
295
Activity
neuron
NIL
0.0
32.0
0.0
2.0
true
false
"" ""
PENS
"activity" 1.0 1 -955883 true "" "if replot? [\n  plot-pen-reset\n  foreach imos:whisker-activity plot\n]"

MONITOR
675
300
813
345
texture -> cluster
last-whisk
2
1
11

MONITOR
817
300
902
345
satisfaction
ifelse-value any? turtles [ satisfaction 100 ] [ \"\" ]
2
1
11

MONITOR
906
300
960
345
moves
moves
0
1
11

MONITOR
964
300
1015
345
falls
falls
0
1
11

MONITOR
675
350
1015
395
intention
ifelse-value any? turtles [ [ intention-text ] of turtle 0 ] [ \"\" ]
2
1
11

BUTTON
675
400
843
433
show clusters
show-clusters
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

BUTTON
847
400
1015
433
show schemas
show-schemas
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

OUTPUT
675
437
1015
535
11

@#$#@#$#@
## WHAT IS IT?

An agent walks a tiled path between pits. It cannot see, but it has a whisker. One texture lies before every pit and nowhere else. Nobody tells the agent so, or what a texture is: it must find out what its vibrations are good for.

The whisker and its sparse code follow Hafner and colleagues (2004), who did not give them to an agent.

## HOW IT WORKS

At SETUP, 32 neurons learn a sparse code from four minutes of whisking, and the whisks are grouped into clusters by how active each neuron is. No labels are used. Recordings are different, unless CLUSTERS is set: a classifier learns their labels from half of them, and a whisk from the other half gives the texture that it predicts. The agent still sees only a number.

The agent then has four actions:

* `>` goes forward: `t` is worth 10, and `f`, a fall into a pit from which it climbs back, is worth -20.
* `^` and `v` turn left and right, for -2.
* `~` whisks the floor ahead, for -1. Its outcome is the cluster of a fresh, noisy second of signal. Every texture is equally loud.

The learner, IMOS, remembers which interactions followed which, and enacts the sequences that have paid.

## HOW TO USE IT

Press SETUP, which takes a few seconds the first time, then GO. STEP takes one step.

LAST WHISK plots the signal and ACTIVITY the neurons' answer to it. SHOW CLUSTERS counts how each texture has been clustered. INTENTION shows the sequence being enacted, and SHOW SCHEMAS the pairs seen most often, or the planner's plan. While DIG PITS is pressed, drag in the view to dig, or start on a pit to fill it.

These take effect at SETUP:

* SHUFFLED? gives each whisk the signal of a texture drawn from those met so far, so that it says nothing of the floor ahead.
* CLUSTERS is their number. 0 means one for each texture and, with recordings, uses the labels.
* LEARNER, THRESHOLD and MAX-LENGTH choose the learner. IMOS relies on a sequence seen more than THRESHOLD times, of up to MAX-LENGTH steps. The `planner` ignores both sliders: it infers hidden states from what it feels, and plans through them. `fitted-q` and `q-learning` are reinforcement learners, which observe the last interactions.
* SOURCE is where signals come from. CHOOSE RECORDINGS selects `recordings`: pick a directory with a directory of audio files for each texture. `rig` fits the clusters to such recordings too, and then listens to a live whisker.
* RIG-OPTIONS describes that rig, as in `[["servo" "maestro:COM4"] ["channel" 0] ["wheel" 1]]`. With `[]` it is the default microphone alone.
* HAZARD-TEXTURE lies before the pits. Left empty, it is sandpaper, or else the first texture.
* RECORD-TRACE? writes every step to the directory `traces` beside the model, at the next SETUP or when you press WRITE TRACE.

NOISE is the chance that `t` and `f` are swapped.

## THINGS TO NOTICE

A whisk never pays by itself, yet most agents come to whisk before they move, and to turn when they get one particular cluster. That cluster has come to mean a pit, through nothing but what follows it.

Many agents settle on a short stretch of the path. IMOS looks for good enough, not for the best.

## THINGS TO TRY

Turn on SHUFFLED?. The signals are the same, but they no longer belong to the floor. What does the agent do instead of walking?

Set CLUSTERS to 2, or to 12. When does the sense stop helping?

The BehaviorSpace experiment `shuffled` compares true and shuffled whisks, and `clusters` varies their number.

## EXTENDING THE MODEL

Record your own textures with `pyimos whisker record`, and let the agent walk on them.

Lay the hazard's texture before only some of the pits, in `texture-of`, and see how reliable a warning must be.

## CREDITS AND REFERENCES

Hafner, V. V., Fend, M., König, P. and Körding, K. P. (2004). *Predicting properties of the rat somatosensory system by sparse coding.* Neural Information Processing - Letters and Reviews 4(1), 11-18.

Georgeon, O. L. and Sakellariou, I. (2012). *Designing environment-agnostic agents.*

The simulated whisker has not been checked against a real one. This model is part of pyimos, under the MIT licence. It needs the `imos` extension, which `pyimos netlogo install` puts in place.
@#$#@#$#@
default
true
0
Polygon -7500403 true true 150 15 45 270 150 210 255 270

circle
false
0
Circle -7500403 true true 0 0 300

square
false
0
Rectangle -7500403 true true 30 30 270 270
@#$#@#$#@
NetLogo 6.4.0
@#$#@#$#@
@#$#@#$#@
@#$#@#$#@
<experiments>
  <experiment name="shuffled" repetitions="20" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>go</go>
    <timeLimit steps="3000"/>
    <metric>moves</metric>
    <metric>falls</metric>
    <metric>falls-per-move</metric>
    <metric>satisfaction 1000</metric>
    <enumeratedValueSet variable="shuffled?">
      <value value="false"/>
      <value value="true"/>
    </enumeratedValueSet>
  </experiment>
  <experiment name="clusters" repetitions="10" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>go</go>
    <timeLimit steps="3000"/>
    <metric>moves</metric>
    <metric>falls</metric>
    <metric>falls-per-move</metric>
    <metric>satisfaction 1000</metric>
    <enumeratedValueSet variable="clusters">
      <value value="2"/>
      <value value="3"/>
      <value value="4"/>
      <value value="6"/>
      <value value="12"/>
    </enumeratedValueSet>
  </experiment>
</experiments>
@#$#@#$#@
@#$#@#$#@
default
0.0
-0.2 0 0.0 1.0
0.0 1 1.0 0.0
0.2 0 0.0 1.0
link direction
true
0
Line -7500403 true 150 150 90 180
Line -7500403 true 150 150 210 180
@#$#@#$#@
0
@#$#@#$#@
