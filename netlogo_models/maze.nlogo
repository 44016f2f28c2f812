extensions [ imos ]
__includes [ "maps.nls" "learners.nls" ]

globals [
  rules          ; the maze whose actions and proclivities the learner was created with
  felt           ; the patch that was touched or bumped in the last step, or nobody
  moves
  bumps
  cached-optimum
  cached-interactions  ; those that cached-optimum is for, or 0 after a change of the map
]

to setup
  setup-with selected-map
end

to-report selected-map
  report ifelse-value empty? map-file [ imos:world-map maze ] [ imos:read-map map-file ]
end

to setup-with [ rows ]
  clear-all
  ; There is room for any of the three mazes, so that the agent can be moved between them.
  size-world (max list 9 length first rows) (max list 8 length rows) 450
  if record-trace? [ imos:record "traces" ]
  imos:trace-columns [ [ "flipped" "flipped?" ] ]
  set rules maze
  create-turtles 1 [
    set color orange
    set size 0.8
  ]
  change-map rows
  ask turtles [
    ifelse empty? learner-file [ create-learner imos:world-interactions rules ] [
      imos:load learner-file
      start-life
    ]
  ]
  reset-ticks
end

; Observer procedure. Moves the agent, with its learner, to another maze.
to change-map [ rows ]
  draw-map rows
  set cached-interactions 0
  set felt nobody
  ask patches [ recolor ]
  ask turtles [ go-to-start ]
end

to go
  ask patch-set felt [ recolor ]
  ask turtles [
    set last-action action
    set outcome encode-outcome enact action
    set action imos:next-action outcome
  ]
  tick
end

; Turtle reporter. Enacts an action, and reports true for t and false for f.
to-report enact [ choice ]
  if choice = ">" [ report move-ahead ]
  if choice = "v" [ report turn 90 ]
  if choice = "^" [ report turn -90 ]
  report touch item (position choice "/-\\") [ -90 0 90 ]
end

; Turtle reporter. True if it moved.
to-report move-ahead
  let cell patch-ahead 1
  if free? cell [
    move-to cell
    set moves moves + 1
    report true
  ]
  set bumps bumps + 1
  highlight-patch cell red
  report false
end

; Turtle reporter. Only the corridor's agent feels whether it now faces a free patch.
to-report turn [ angle ]
  right angle
  report rules != "corridor" or free? patch-ahead 1
end

; Turtle reporter. True if there is a wall on that side.
to-report touch [ angle ]
  let cell patch-right-and-ahead angle 1
  highlight-patch cell ifelse-value free? cell [ yellow + 3 ] [ yellow - 1 ]
  report not free? cell
end

to highlight-patch [ cell highlight-color ]
  set felt cell
  ask patch-set cell [ set pcolor highlight-color ]
end

; Observer procedure, for a forever button.
to draw-walls
  let cell clicked-patch
  if cell != nobody [ brush-wall cell ]
end

to on-map-edited
  set cached-interactions 0
  imos:trace-map maze-rows
  display
end

; The map as it is now, with the agent where it stands.
to-report maze-rows
  report [ with-agent map-rows [] ] of turtle 0
end

; Turtle reporter.
to-report with-agent [ rows ]
  let row map-height - 1 - pycor
  report replace-item row rows replace-item pxcor (item row rows) item (heading / 90) "^>v<"
end

to save-map [ file ]
  if not is-string? file [ stop ]
  if not any? turtles [ error "There is no map to save. Press SETUP first." ]
  imos:write-map file maze-rows
end

to save-learner [ file ]
  if is-string? file [ ask turtle 0 [ imos:save file ] ]
end

; The file that the user selects, or old-value if the dialog is cancelled.
to-report choose-file-or-keep [ old-value ]
  let file user-file
  report ifelse-value is-string? file [ file ] [ old-value ]
end

; Patch procedure.
to recolor
  set pcolor (ifelse-value symbol = "" [ gray + 3 ] wall? [ gray - 2 ] [ white ])
end

; The mean proclivity of the last steps.
to-report satisfaction [ steps ]
  report mean [ imos:recent-satisfaction steps ] of turtles
end

; The best long-run satisfaction in this map, without noise.
to-report optimum
  let interactions [ imos:interactions ] of turtle 0
  if interactions != cached-interactions [
    set cached-optimum imos:optimum rules maze-rows interactions
    set cached-interactions interactions
  ]
  report cached-optimum
end
@#$#@#$#@
GRAPHICS-WINDOW
205
10
663
419
-1
-1
50.0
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
8
0
7
1
1
1
ticks
15.0

CHOOSER
10
10
195
55
maze
maze
"corridor" "simple-loop" "small-loop"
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

CHOOSER
10
105
195
150
learner
learner
"imos" "planner" "fitted-q" "q-learning" "reactive" "random"
0

SLIDER
10
155
195
188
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
190
195
223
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
225
195
258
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
270
195
303
draw walls
every 0.01 [ draw-walls ]
T
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

BUTTON
10
307
195
340
move to chosen maze
change-map selected-map\ndisplay
NIL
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
350
195
383
record-trace?
record-trace?
1
1
-1000

BUTTON
10
386
195
419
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

PLOT
675
10
995
190
Satisfaction
step
recent
0.0
100.0
-2.0
2.0
true
true
"" ""
PENS
"mean" 1.0 0 -13345367 true "" "if ticks mod 10 = 0 [ plotxy ticks satisfaction 100 ]"
"optimum" 1.0 0 -10899396 true "" "if ticks mod 10 = 0 [ plotxy ticks optimum ]"
"zero" 1.0 0 -7500403 false "" "if ticks mod 10 = 0 [ plotxy ticks 0 ]"

MONITOR
675
195
757
240
satisfaction
ifelse-value any? turtles [ satisfaction 100 ] [ \"\" ]
2
1
11

MONITOR
760
195
816
240
moves
moves
0
1
11

MONITOR
819
195
873
240
bumps
bumps
0
1
11

MONITOR
876
195
995
240
schemas or states
ifelse-value any? turtles [ [ imos:schema-count ] of turtle 0 ] [ \"\" ]
0
1
11

MONITOR
675
245
870
290
intention
ifelse-value any? turtles [ [ intention-text ] of turtle 0 ] [ \"\" ]
2
1
11

BUTTON
875
251
995
284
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
295
995
445
11

TEXTBOX
675
450
995
482
Red: a bump.   Dark yellow: touched a wall.\nPale yellow: touched a free cell.
11
0.0
1

TEXTBOX
210
472
668
524
>  move:  t moved, f bumped\n^ v  turn left, right:  t faces a free cell (in the loops, always t)\n/ - \\  touch left, ahead, right:  t a wall, f a free cell
11
0.0
1

INPUTBOX
10
527
310
587
map-file
NIL
1
0
String

BUTTON
315
541
405
574
choose map
set map-file choose-file-or-keep map-file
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
408
541
488
574
save map
save-map user-new-file
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

INPUTBOX
500
527
785
587
learner-file
NIL
1
0
String

BUTTON
790
541
898
574
choose learner
set learner-file choose-file-or-keep learner-file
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
901
541
995
574
save learner
save-learner user-new-file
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
10
477
195
522
At setup, the files below take the place of the map and the learner, unless they are empty.
11
0.0
1

@#$#@#$#@
## WHAT IS IT?

An agent learns to get round a maze that it cannot see. It does not know that there is a maze, or walls, or space. It has a few actions, each answered by one bit, and it is born liking some of these interactions and disliking others. The corridor is Fig. 3 of Georgeon and Sakellariou (2012).

## HOW IT WORKS

Each action has the outcome `t` or `f`:

* `>` goes forward: `t` if the agent moved, `f` if it bumped.
* `^` and `v` turn left and right: `t` if it now faces a free cell.
* `-`, `/` and `\` touch ahead, left and right: `t` for a wall.

In the corridor a move is worth 10 and a bump -10, a turn toward a wall -5, and touching a free cell -1. The rest are worth 0. In the two loops a turn is always `t`, and turns and most touches cost something.

The learner, IMOS, remembers which interactions followed which. Pairs that recur become sequences that it can enact whole, and these pair up in turn. At each decision it takes the sequence that its experience makes most promising after what has just happened.

## HOW TO USE IT

Choose a MAZE, press SETUP, then GO. STEP takes one step. Use the speed slider to slow the agent down or hurry it.

While DRAW WALLS is pressed, drag in the view to draw walls, or start on a wall to erase. MOVE TO CHOSEN MAZE carries the agent, with all it has learned and the proclivities it was born with, to the maze now in the chooser, or in MAP-FILE.

If MAP-FILE names a text file with a map, SETUP starts in that, with the actions and proclivities of the chosen MAZE. If LEARNER-FILE names a learner that Python or SAVE LEARNER saved, SETUP gives the agent that one, with all it has learned. SAVE MAP writes the walls as they are now, for `pyimos run`.

The plot's green line is the best long-run satisfaction that the map allows, without noise. It follows the walls and the proclivities. The key under the view explains the symbols.

INTENTION shows the sequence being enacted. SHOW SCHEMAS lists the pairs seen most often. Square brackets there mark a sequence that failed. For the planner it lists the plan instead, with the states that it passes in parentheses, and for a reinforcement learner the rules of its policy.

LEARNER chooses IMOS, the planner, a reinforcement learner, or one of two controls. The `planner` knows as little as IMOS, but infers hidden states from what it feels, and plans through them. `fitted-q` and `q-learning` estimate each action's long-run value after the last interactions. `reactive` takes whatever has paid best after the last interaction, and `random` learns nothing. IMOS relies on a sequence once it has seen it more than THRESHOLD times, and enacts up to MAX-LENGTH steps as one decision. The other learners ignore those two sliders. All three take effect at SETUP. NOISE is the chance that `t` and `f` are swapped.

With RECORD-TRACE? on at SETUP, every step goes to a file in the directory `traces` beside the model. It is written at the next SETUP, when the model closes, or when you press WRITE TRACE. `pyimos report` turns it into a page, and `pyimos.read_trace` into a pandas frame.

## THINGS TO NOTICE

Bumps become rare within a few hundred steps. Some agents learn to touch ahead before they move, though touching never pays by itself: they have found out how to perceive.

Each SETUP gives another individual. Many settle for a short back-and-forth and never go round. IMOS looks for good enough, not for the best.

## THINGS TO TRY

Once a habit has formed, wall off its path and watch the plot dip and recover.

Set LEARNER to `planner`. It does worse than IMOS at first, while it tries everything, and then finds the best lap there is. Watch SCHEMAS OR STATES: it settles at four for each free patch, one for each heading, or at fewer where places feel exactly alike. The corridor is the same upside down, so 44 states are enough for its 22 patches.

Lower THRESHOLD to 1. Habits form sooner; are they as good?

Add a little NOISE, and see whether the agent touches more.

The BehaviorSpace experiment `learners` compares IMOS, the planner and the two controls in the three mazes, `threshold` varies that slider, and `learning-curve` measures every 100 steps. They set LEARNER-FILE to empty, since it would replace every learner, and `learners` does the same with MAP-FILE.

## EXTENDING THE MODEL

Give the agent an action that steps backward, in `enact`, and declare its two outcomes with `imos:interaction`.

Change a proclivity in mid-life from the Command Center: `ask turtles [ imos:revalue "v" "t" 3 ]` makes turning right a pleasure.

## CREDITS AND REFERENCES

Georgeon, O. L. and Sakellariou, I. (2012). *Designing environment-agnostic agents.*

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
  <experiment name="learners" repetitions="10" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>repeat 100 [ go ]</go>
    <timeLimit steps="30"/>
    <metric>ticks</metric>
    <metric>satisfaction 1000</metric>
    <metric>optimum</metric>
    <metric>moves</metric>
    <metric>bumps</metric>
    <enumeratedValueSet variable="maze">
      <value value="&quot;corridor&quot;"/>
      <value value="&quot;simple-loop&quot;"/>
      <value value="&quot;small-loop&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="learner">
      <value value="&quot;imos&quot;"/>
      <value value="&quot;planner&quot;"/>
      <value value="&quot;reactive&quot;"/>
      <value value="&quot;random&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="learner-file">
      <value value="&quot;&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="map-file">
      <value value="&quot;&quot;"/>
    </enumeratedValueSet>
  </experiment>
  <experiment name="threshold" repetitions="20" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>repeat 100 [ go ]</go>
    <timeLimit steps="30"/>
    <metric>ticks</metric>
    <metric>satisfaction 1000</metric>
    <metric>[ imos:schema-count ] of turtle 0</metric>
    <enumeratedValueSet variable="maze">
      <value value="&quot;corridor&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="learner">
      <value value="&quot;imos&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="threshold">
      <value value="1"/>
      <value value="3"/>
      <value value="5"/>
      <value value="8"/>
      <value value="12"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="learner-file">
      <value value="&quot;&quot;"/>
    </enumeratedValueSet>
  </experiment>
  <experiment name="learning-curve" repetitions="20" runMetricsEveryStep="true">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>repeat 100 [ go ]</go>
    <timeLimit steps="30"/>
    <metric>ticks</metric>
    <metric>satisfaction 100</metric>
    <enumeratedValueSet variable="maze">
      <value value="&quot;corridor&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="learner">
      <value value="&quot;imos&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="learner-file">
      <value value="&quot;&quot;"/>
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
