extensions [ imos ]

globals [
  source          ; the choice of scene at the last setup
  own-file        ; the user's picture
  filters         ; the options of the edge filters
  width           ; of the picture, in its pixels
  height
  mean-reward     ; a running average
]

turtles-own [
  gaze-x          ; in the picture's pixels, from its bottom left corner
  gaze-y
  action          ; the move that the learner has chosen, counted anticlockwise from rightwards
  moves           ; how many there are
]

to setup
  clear-all
  set source scene
  set own-file file
  set filters (list (list "orientations" orientations) (list "filter-size" filter-size))
  ifelse camera? [
    imos:open-camera camera lput (list "mount" mount) filters
  ] [
    let pixels (imos:picture-size picture filters)
    set width first pixels
    set height last pixels
  ]
  create-turtles 1 [
    set shape "circle"
    set color orange
    set size 1.2
    set pen-size 2
    set hidden? camera?
    set moves 2 * orientations
    imos:create "invariance" (list
      (list "sensors" orientations)
      (list "actions" moves)
      (list "rule" rule)
      (list "geometry" (geometry? and rule = "channel")))
    jump-to random-float width random-float height
  ]
  draw-scene
  reset-ticks
end

to go
  ask turtles [
    imos:set-learning learning?
    let angle action * 360 / moves
    ; A camera that turns back at the end of its travel did not make the move that was chosen.
    ifelse move-gaze (step-length * cos angle) (step-length * sin angle) [
      set action imos:sense responses
      set mean-reward mean-reward + (imos:reward - mean-reward) / min list 200 (ticks + 1)
    ] [
      set action imos:sense-afresh responses
    ]
  ]
  if camera? and ticks mod 5 = 0 [ draw-scene ]
  tick
end

; Turtle reporter. All that the learner ever gets to see.
to-report responses
  if camera? [ report imos:camera-responses ]
  report (imos:picture-responses picture gaze-x gaze-y filters)
end

; Turtle reporter. True if the move was made. The gaze wraps round a picture.
to-report move-gaze [ rightwards upwards ]
  if camera? [ report imos:move-camera rightwards upwards ]
  let x gaze-x + rightwards
  let y gaze-y + upwards
  set gaze-x x mod width
  set gaze-y y mod height
  ifelse trail? and gaze-x = x and gaze-y = y [ pen-down ] [ pen-up ]
  set color ifelse-value learning? [ sky ] [ orange ]
  show-gaze
  report true
end

; Turtle procedure. No move of the learner's led here, so it learns nothing from the jump.
to jump-to [ x y ]
  if not camera? [
    set gaze-x x mod width
    set gaze-y y mod height
    pen-up
    show-gaze
  ]
  set action imos:sense-afresh responses
end

; Turtle procedure.
to show-gaze
  let x (gaze-x - width / 2) * scale
  let y (gaze-y - height / 2) * scale
  setxy (0.999 * x) (0.999 * y)  ; the world's very edge is outside it
end

; Patches for each pixel. import-drawing makes the picture as large as fits, and centres it.
to-report scale
  report min list (world-width / width) (world-height / height)
end

; Observer procedure, for a forever button.
to place-gaze
  if mouse-down? and not camera? [
    ask turtles [ jump-to (mouse-xcor / scale + width / 2) (mouse-ycor / scale + height / 2) ]
    display
  ]
end

to draw-scene
  let view ifelse-value camera? [ imos:camera-view ] [ (imos:picture-view picture filtered? filters) ]
  if not camera? [ clear-drawing ]
  import-drawing view
end

to choose-file
  let selected-file user-file
  if is-string? selected-file [
    set file selected-file
    set scene "file"
    setup
  ]
end

to-report camera?
  report source = "camera"
end

to-report picture
  report ifelse-value source = "file" [ own-file ] [ imos:sample-picture source ]
end

to-report table
  report [ imos:reward-table ] of turtle 0
end

; Row i belongs to the edge at i * 180 / n degrees, along which moves i and i + n run.
to-report rows-right
  let rows table
  let n length rows
  report length filter [ i -> runs-along? (item i rows) i n ] range n
end

to-report runs-along? [ row i n ]
  report max row > min row and (position max row row) mod n = i
end

to-report doubtful-rows
  report [ imos:doubtful-rows ] of turtle 0
end

; Plot procedure. Above, each filter's edge. Below, its row of the table as a star of moves.
to plot-table
  let rows table
  let n length rows
  let doubtful doubtful-rows
  let reach 0.45 * min list 1 (n / 6)
  clear-plot
  set-plot-x-range -0.5 (n - 0.5)
  foreach range n [ i ->
    let row item i rows
    set-current-plot-pen "edge"
    foreach [ 0 180 ] [ turn -> plot-ray i 1.5 (i * 180 / n + turn) reach n ]
    set-current-plot-pen ifelse-value member? i doubtful [ "little evidence" ] [ "moves" ]
    foreach range (2 * n) [ j -> plot-ray i 0.5 (j * 180 / n) (reach * item j row / max row) n ]
  ]
end

; Plot procedure. The plot is about three times as wide as high, and angles must look true.
to plot-ray [ x y angle reach n ]
  plot-pen-up
  plotxy x y
  plot-pen-down
  plotxy (x + reach * cos angle) (y + reach * sin angle * 6 / n)
end
@#$#@#$#@
GRAPHICS-WINDOW
205
10
798
460
-1
-1
9.0
1
10
1
1
1
0
0
0
1
-32
32
-24
24
1
1
1
ticks
60.0

CHOOSER
10
10
195
55
scene
scene
"lines" "china" "flower" "file" "camera"
0

BUTTON
10
60
70
93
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
60
132
93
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
60
195
93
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
98
195
131
learning?
learning?
0
1
-1000

CHOOSER
10
145
195
190
rule
rule
"channel" "paper" "paper-soft" "delta"
0

SWITCH
10
193
195
226
geometry?
geometry?
1
1
-1000

SLIDER
10
229
195
262
orientations
orientations
2
16
4.0
1
1
NIL
HORIZONTAL

SLIDER
10
265
195
298
filter-size
filter-size
7
63
31.0
2
1
px
HORIZONTAL

SLIDER
10
301
195
334
step-length
step-length
1
40
7.0
1
1
px
HORIZONTAL

SWITCH
10
348
195
381
trail?
trail?
0
1
-1000

SWITCH
10
384
195
417
filtered?
filtered?
1
1
-1000

BUTTON
10
420
98
453
redraw
draw-scene\ndisplay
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
100
420
195
453
place gaze
every 0.02 [ place-gaze ]
T
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

INPUTBOX
205
468
675
528
file
NIL
1
0
String

BUTTON
680
480
798
513
choose file
choose-file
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
808
468
978
528
camera
0
1
0
String

INPUTBOX
982
468
1102
528
mount
digital
1
0
String

BUTTON
1106
480
1218
513
park camera
imos:close-camera
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
1

PLOT
808
10
1218
175
What each filter means
NIL
NIL
0.0
8.0
0.0
2.0
true
false
"" "if ticks mod 10 = 0 [ plot-table ]"
PENS
"edge" 1.0 0 -16777216 true "" ""
"moves" 1.0 0 -13345367 true "" ""
"little evidence" 1.0 0 -2674135 true "" ""

PLOT
808
180
1108
318
Rows right
step
NIL
0.0
100.0
0.0
4.0
true
false
"" ""
PENS
"right" 1.0 0 -13345367 true "" "if ticks mod 10 = 0 [ plotxy ticks rows-right ]"

PLOT
808
322
1108
460
Reward
step
NIL
0.0
100.0
-0.5
1.0
true
false
"" ""
PENS
"recent" 1.0 0 -13345367 true "" "if ticks mod 10 = 0 [ plotxy ticks mean-reward ]"
"zero" 1.0 0 -7500403 true "" "if ticks mod 10 = 0 [ plotxy ticks 0 ]"

MONITOR
1113
180
1218
225
rows right
ifelse-value any? turtles [ rows-right ] [ \"\" ]
0
1
11

MONITOR
1113
230
1218
275
doubtful rows
ifelse-value any? turtles [ length doubtful-rows ] [ \"\" ]
0
1
11

MONITOR
1113
322
1218
367
reward
mean-reward
2
1
11

@#$#@#$#@
## WHAT IS IT?

An agent has a few edge filters and can move its gaze. It knows neither what its filters respond to nor which way its moves go. It only sees how strongly each filter responds.

It finds out what each filter means by looking for the moves that keep that filter active. For a filter that responds to an edge, those are the moves along the edge.

## HOW IT WORKS

At each tick the gaze moves one step, and the learner gets the filters' responses at the new place. The reward is how alike the responses were before and after the move, from -1 to 1. The learner keeps a table with a row for each filter and a column for each move.

Under the rule `paper`, the most active filter picks a move from its row, and the reward strengthens or weakens that cell. `paper-soft` does not favour the best move, and `delta` moves the cell towards the reward. Under `channel` the gaze wanders at random while it learns, and every filter learns from every step, which takes far fewer steps.

## HOW TO USE IT

Choose a SCENE, then press SETUP and GO. `lines` is the paper's synthetic picture, and `china` and `flower` are photographs. CHOOSE FILE takes a picture of your own.

When the stars in WHAT EACH FILTER MEANS have come to match the edges above them, turn LEARNING? off. The trail turns orange, and the gaze follows edges. With PLACE GAZE pressed, click on an edge to put the gaze there. REDRAW wipes the trail, and shows the picture as FILTERED? says.

ORIENTATIONS, FILTER-SIZE, RULE and GEOMETRY? take effect at SETUP. GEOMETRY? tells `channel` which moves are opposite and which are neighbours.

For the scene `camera`, CAMERA is a device's number, a video file or a stream's address. MOUNT is `digital` for a fixed webcam, or `uvc`, `uvc-relative`, `firmata:PORT`, `maestro:PORT` or `rig`. SETUP calibrates the mount, so keep the scene still. PARK CAMERA sends it home and frees it. Without a device, `pyimos rig` starts a simulated one.

## THINGS TO NOTICE

A star is red while its filter has seldom been the most active. Its row is then not to be trusted.

Under `channel` the reward stays low for as long as the agent learns, since it moves at random. It leaps when you turn LEARNING? off.

## THINGS TO TRY

Run a photograph with 8 orientations, and then `lines`. The lines have only four, so some rows stay doubtful or go wrong.

Set STEP-LENGTH to 1, and then to 40, before SETUP. Why does neither teach much?

Compare the rules with the BehaviorSpace experiment `rules`, and short and long steps with `step-length`.

## EXTENDING THE MODEL

The learner takes any list of numbers. Replace `responses` and `move-gaze` with a turtle's own sensors and moves, such as the differences between the patches round it.

## NETLOGO FEATURES

The picture is in the drawing layer, put there by `import-drawing`, so the patches are unused. The table is drawn in a plot with `plot-pen-up` and `plot-pen-down`.

## RELATED MODELS

The other models of pyimos learn sequences of actions from their outcomes.

## CREDITS AND REFERENCES

Choe, Y., Yang, H.-F. and Eng, D. C.-Y. (2007). Autonomous learning of the semantics of internal sensory states based on motor exploration. *International Journal of Humanoid Robotics* 4(2).

The two photographs come with scikit-learn, which credits their authors.

This model is part of pyimos, under the MIT licence. It needs the `imos` extension, which `pyimos netlogo install` puts in place.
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
  <experiment name="rules" repetitions="5" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>go</go>
    <timeLimit steps="5000"/>
    <metric>rows-right</metric>
    <metric>length doubtful-rows</metric>
    <enumeratedValueSet variable="rule">
      <value value="&quot;channel&quot;"/>
      <value value="&quot;paper&quot;"/>
      <value value="&quot;paper-soft&quot;"/>
      <value value="&quot;delta&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="scene">
      <value value="&quot;flower&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="orientations">
      <value value="8"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="learning?">
      <value value="true"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="trail?">
      <value value="false"/>
    </enumeratedValueSet>
  </experiment>
  <experiment name="step-length" repetitions="5" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>go</go>
    <timeLimit steps="2000"/>
    <metric>rows-right</metric>
    <enumeratedValueSet variable="step-length">
      <value value="1"/>
      <value value="3"/>
      <value value="7"/>
      <value value="14"/>
      <value value="28"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="scene">
      <value value="&quot;flower&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="orientations">
      <value value="8"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="learning?">
      <value value="true"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="trail?">
      <value value="false"/>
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
