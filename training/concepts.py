"""Kinds of incident, each by model-written words. The first line of each is English.

The encoder finds further synonyms, but it knows some rare words poorly, so those are listed.
"""

CONCEPT_WORDS = {
    "explosion": """explosion explode blast bomb bombing detonation
        explosión explotó estalló explosão explodiu esplosione esplosa explosé explodiert взрыв
        взрыва انفجار 爆炸 爆発 폭발 ledakan patlama विस्फोट धमाका ontploffing pagsabog""",
    "fire": """fire blaze wildfire bushfire flames smoke firefighters ablaze
        incendio humo llamas bomberos incêndio fumaça bombeiros incendie pompiers fiamme feuerwehr
        waldbrand пожар пожара حريق 火灾 起火 火事 火災 화재 kebakaran yangın आग brandweer sunog""",
    "shooting": """shooting gunfire gunman gunmen gunshots shooter shots
        tiroteo disparos balacera tiroteio tiros fusillade tireur sparatoria schüsse schießerei
        стрельба 枪击 銃撃 発砲 총격 penembakan गोलीबारी schietpartij""",
    "attack": """stabbing stabbed hostage hostages
        atentado rehenes reféns attentat otages attentato ostaggi anschlag geiseln теракт заложники
        رهائن 人质 恐袭 テロ 테러 sandera saldırı aanslag""",
    "earthquake": """earthquake quake aftershock tsunami tremor
        sismo temblor terremoto séisme scossa erdbeben землетрясение زلزال 地震 余震 津波 지진 gempa
        deprem भूकंप aardbeving lindol""",
    "flood": """flood floodwaters landslide mudslide
        inundación inundaciones inundado enchente inundação alagamento inondation alluvione frana
        hochwasser überschwemmung наводнение فيضانات سيول 洪水 浸水 홍수 banjir longsor बाढ़
        overstroming baha""",
    "storm": """tornado hurricane typhoon cyclone
        huracán tifón ciclón furacão ciclone ouragan uragano orkan ураган إعصار 台风 台風 竜巻 태풍
        kasırga चक्रवात orkaan bagyo""",
    "collision": """crash collision collided derailed derailment capsized overturned
        accidente descarriló descarrilamiento acidente déraillement deragliato unfall entgleist
        крушение авария تحطم 坠毁 脱轨 墜落 脱線 추락 kecelakaan हादसा ontspoord""",
    "collapse": """collapse rubble
        derrumbe escombros desabamento desabou effondrement crollo einsturz eingestürzt обрушение
        انهيار 坍塌 倒塌 倒壊 붕괴 runtuh çöktü ingestort""",
    "outage": """outage blackout powercut
        apagón apagão panne stromausfall блэкаут 停电 停電 정전 kesintisi stroomstoring brownout""",
    "evacuation": """evacuate evacuation sirens
        evacuados evacuación evacuação évacuation evacuati evakuiert эвакуация إخلاء 疏散 避難 대피
        evakuasi tahliye""",
}
